#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/plan.hpp"

namespace clusterctl {

// What a job's processes are given, and no record holds.
struct Briefing {
  Variables secrets;
  std::vector<Signature> signatures;
};

// No rank of the job has run.
class NotStarted : public Error {
public:
  using Error::Error;
};

// The job that `plan` describes, with a fresh id.
Job new_job(const Plan& plan);
// The same, with the id of `earlier`.
Job next_attempt(const Plan& plan, const Job& earlier);

// Starts the supervisor, then every keeper. From then on the job needs us no more. If the keeper of
// one of its hosts cannot start, the job is ended and NotStarted is thrown. Returns what went wrong
// with spares.
Task<Strings> start_job(Fleet& fleet, const Plan& plan, const Job& job, const Briefing& briefing);

}  // namespace clusterctl

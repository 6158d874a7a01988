#pragma once

#include "clusterctl/job/plan/plan.hpp"
#include "clusterctl/job/state/view.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// What a job's processes are given, and no record holds.
struct LaunchSecrets {
  Variables secrets;
  std::vector<Signature> signatures;
  std::optional<StartingFiles> files;  // Of a job that is resumed.
};

// No rank of the job has run.
class NotStarted : public Error {
public:
  using Error::Error;
};

// The job that `plan` describes, with a fresh id.
Job new_job(const Plan& plan);
// The same, with the id of `earlier`.
Job next_attempt(const Plan& plan, const JobView& earlier);

// Starts every runner, and then the supervisor. From then on the job needs us no more. If the
// runner of one of its hosts cannot start, the job is ended and NotStarted is thrown. Returns what
// went wrong with spares.
Task<Strings> start_job(Fleet& fleet, const Plan& plan, const Job& job,
                        const LaunchSecrets& launch_secrets);

}  // namespace clusterctl

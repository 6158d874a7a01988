#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/plan.hpp"

namespace clusterctl {

// The job that `plan` describes, with a fresh id.
Job new_job(const Plan& plan);
// The same, with the id of `earlier`.
Job next_attempt(const Plan& plan, const Job& earlier);

// Starts the supervisor, then every keeper. From then on the job needs us no more. If a keeper
// cannot start, the job is ended and Error is thrown.
Task<> start_job(Fleet& fleet, const Plan& plan, const Job& job);

}  // namespace clusterctl

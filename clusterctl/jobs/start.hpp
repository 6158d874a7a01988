#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/plan.hpp"

namespace clusterctl {

// The job that `plan` describes, with a fresh id.
Job new_job(const Plan& plan, const std::string& name);

// Starts the supervisor, then every keeper. From then on the job needs us no more. If a keeper
// cannot start, the job is ended and Error is thrown.
Task<> start_job(Fleet& fleet, const Plan& plan, const Job& job, std::string environment);

}  // namespace clusterctl

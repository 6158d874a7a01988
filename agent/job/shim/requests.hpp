// What the controller asks of a job's members, through the agent that serves it.
#pragma once

#include "common/async/group.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

Task<> begin_job(BeginJob request);
Task<> stop_job(StopJob request);
// `background` holds the claim.
Task<ClaimedJob> claim_job(ClaimJob request, TaskGroup& background);

}  // namespace clusterctl

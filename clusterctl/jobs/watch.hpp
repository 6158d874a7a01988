#pragma once

#include "clusterctl/jobs/find.hpp"

namespace clusterctl {

// All throw Error when none of the job's hosts has answered for a long time.
Task<JobView> wait_until_started(Fleet& fleet, JobView job);
// Returns once the job has ended and none of its processes is left on the hosts that answer.
Task<JobView> wait_until_gone(Fleet& fleet, JobView job);

// Returns once a later attempt than that of `job` runs, or the job has ended.
Task<JobView> wait_for_next_attempt(Fleet& fleet, JobView job);

// Asks the job to stop, through any of its hosts, and waits until it is gone.
Task<JobView> stop_job(Fleet& fleet, JobView job, Duration grace);

}  // namespace clusterctl

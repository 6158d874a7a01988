#pragma once

#include "clusterctl/job/plan/network.hpp"
#include "clusterctl/job/plan/placement.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// Keeps the spares that have the job's data and a verified path to its first host, and adds their
// ends to `network`. The others are named in `job.skipped`: a spare never stops a job.
Task<Placement> verify_spares(Fleet& fleet, Placement& job, Placement candidates, Network& network,
                              const JobRequest& request);

}  // namespace clusterctl

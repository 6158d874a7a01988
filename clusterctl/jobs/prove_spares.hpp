#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/network.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

// Keeps the spares that have the job's data and a proved path to its first host, and adds their
// ends to `network`. The others are named in `job.passed_over`: a spare never stops a job.
Task<Placement> prove_spares(Fleet& fleet, Placement& job, Placement candidates, Network& network,
                             const JobRequest& request);

}  // namespace clusterctl

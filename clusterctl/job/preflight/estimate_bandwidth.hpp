#pragma once

#include "clusterctl/job/plan/plan.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// Adds the warnings of network_advice.hpp to the plan's reports.
Task<> estimate_bandwidth(Fleet& fleet, const Network& network, Plan& plan);

}  // namespace clusterctl

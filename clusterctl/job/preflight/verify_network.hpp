#pragma once

#include "clusterctl/job/plan/network.hpp"
#include "clusterctl/job/plan/placement.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// The best network on which the job's hosts really reach each other. When there is none, throws an
// Error that names both ends of a broken path.
Task<Network> verify_network(Fleet& fleet, const Placement& placement, Strings allowed);

}  // namespace clusterctl

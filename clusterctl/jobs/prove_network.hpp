#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/network.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

// The best network on which the job's hosts really reach each other. When there is none, throws an
// Error that names both ends of a broken path.
Task<Network> prove_network(Fleet& fleet, const Placement& placement, Strings allowed);

}  // namespace clusterctl

#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

// Has each copy of the data listed once, however many hosts share it. Sets `placement.data`, and
// gives a finding to each host that lacks the data or has other data than most.
Task<> check_data(Fleet& fleet, Placement& placement, std::string folder);

}  // namespace clusterctl

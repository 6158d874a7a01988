#pragma once

#include "clusterctl/job/plan/placement.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// Has each copy of the data listed once, however many hosts share it. Sets `placement.data`, and
// gives a finding to each host that lacks the data or has other data than most.
Task<> check_data(Fleet& fleet, Placement& placement, std::string folder);

}  // namespace clusterctl

#pragma once

#include "common/model/facts.hpp"

namespace clusterctl {

// The interfaces that have an address, from the kernel itself: in a container, /sys may show
// another network's.
std::vector<Interface> list_interfaces();

}  // namespace clusterctl

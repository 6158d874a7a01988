#pragma once

#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// For hosts that are booting: returns once each has let us in. Throws Error at the limit.
// Returns what each knows of its end.
Task<std::vector<HostEnd>> await_logins(Fleet& fleet, Duration limit);

}  // namespace clusterctl

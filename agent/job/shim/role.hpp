#pragma once

#include "common/async/loop.hpp"

namespace clusterctl {

// Reads a `StartRunner` from `starter`, answers it, and is this host's member of that job until it
// ends. Then it clears up: a runner that is killed takes its ranks along, but not what they
// started, such as the Python under a shell script.
Task<> run_shim(Fd starter);

}  // namespace clusterctl

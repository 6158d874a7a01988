#pragma once

#include "agent/job/runner/temp_dirs.hpp"
#include "common/async/loop.hpp"

namespace clusterctl {

// The host service stands between the shim and a runner that needs a container, channels or the
// job's files. It reads a `StartRunner` from `starter`. The runner calls back for that, and its
// answer is passed on.
Task<> run_host_service(Fd starter, TempDirs temp_dirs);

}  // namespace clusterctl

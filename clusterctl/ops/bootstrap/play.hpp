#pragma once

#include "clusterctl/ops/bootstrap/host_executor.hpp"

namespace clusterctl {

// Each host goes through the playbook at its own pace. `play` is kept up to date meanwhile.
Task<> run_play(Fleet& fleet, const PlaySpec& spec, SourceCache& source_cache, Play& play);

}  // namespace clusterctl

#pragma once

#include <functional>

#include "clusterctl/health/rules/report.hpp"

namespace clusterctl {

// Adds `finding` for each different thing that `describe` says, as "GPUs 0-3: that thing". It says
// nothing of a GPU that is well, and is not asked about one that is lost.
void for_each_gpu(HostReport& report, const Finding& finding,
                  const std::function<std::string(const Gpu&)>& describe);

// Whether its GPUs are of the kind that servers have, to which stricter rules apply.
bool has_server_gpus(const HostFacts& facts);

}  // namespace clusterctl

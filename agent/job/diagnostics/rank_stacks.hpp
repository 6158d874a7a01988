#pragma once

#include "agent/job/diagnostics/processes.hpp"
#include "common/model/stacks.hpp"

namespace clusterctl {

// The process that a runner has started.
struct RankProcess {
  int rank = 0;
  pid_t pid = 0;
  std::string progress_path;
  bool is_per_node = false;
};

// One stack; or one for each worker, if that process is a launcher such as torchrun. A process that
// is stuck in a driver can block this, so call it on a thread.
std::vector<RankStack> read_rank_stacks(const RankProcess& rank);

}  // namespace clusterctl

#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// What `status` needs of one host's samples in one attempt.
struct GpuTotals {
  static constexpr bool is_stored = true;
  int format = 1;
  int attempt = 0;
  std::string host;
  double gpu_seconds = 0;  // Sampled, over all the job's GPUs there.
  double busy_seconds = 0;
  std::vector<int> idle_gpus;  // Those that have done nothing for a long time,
  double idle_seconds = 0;     // which is at least this.
};

}  // namespace clusterctl

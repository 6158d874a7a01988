// Where a job's time went.
#pragma once

#include "clusterctl/job/state/view.hpp"

namespace clusterctl {

// Those of its newest attempt, so far. Nothing if its hosts have not recorded them.
std::optional<AttemptTimes> current_times(const JobView& job);

// Oldest first. Only an attempt that another followed has lost its unsaved work.
std::vector<AttemptTimes> attempts_of(const JobView& job);

// The share of the attempts' time in which ranks ran, and which no restart took back.
std::optional<double> goodput_of(const std::vector<AttemptTimes>& attempts);

// For how long no rank of a running job has printed anything.
std::optional<int64_t> silence_us_of(const JobView& job);

// Whether its ranks use PyTorch without a common process group, and have had time to form one.
bool ranks_never_met(const JobView& job);

struct GpuUse {
  double hours = 0;                    // For which ranks ran, times their GPUs.
  std::optional<double> mean_percent;  // Over the samples of the hosts that answered.
  std::vector<GpuTotals> idle;         // The hosts of the last attempt that have idle GPUs.
};
// Nothing for a job on CPUs.
std::optional<GpuUse> gpu_use_of(const JobView& job);

}  // namespace clusterctl

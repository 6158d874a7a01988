#pragma once

#include "common/model/gpu_totals.hpp"
#include "common/model/usage.hpp"

namespace clusterctl {

// Keeps an attempt's samples in bounded space: when it is full, neighbours are averaged.
class UsageLog {
public:
  static constexpr size_t max_samples = 360;

  UsageLog(int attempt, const std::string& host)
      : history_{.attempt = attempt, .host = host}, totals_{.attempt = attempt, .host = host} {}

  // `gpu_indices` are those of the sample's GPUs.
  void add(UsageSample sample, const std::vector<int>& gpu_indices);

  const UsageHistory& history() const { return history_; }
  const GpuTotals& totals() const { return totals_; }

private:
  void count_gpus(const UsageSample& sample);

  UsageHistory history_;
  GpuTotals totals_;
  std::vector<double> idle_seconds_;  // Of each GPU, since it last worked.
  int merged_ = 1;                    // How many samples make up each of the history's,
  int merged_in_last_ = 1;            // and its last so far.
};

}  // namespace clusterctl

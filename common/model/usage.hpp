// What a job's hosts and GPUs did, which each runner samples and stores.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

struct GpuUsage {
  static constexpr bool is_stored = true;
  double percent = 0;
  double memory_mib = 0;
};

// The means over one span of time.
struct UsageSample {
  static constexpr bool is_stored = true;
  int64_t end_us = 0;
  double seconds = 0;
  double cpu_percent = 0;
  double memory_mib = 0;
  double received_rate = 0;  // In bytes a second, on the job's interface.
  double sent_rate = 0;
  std::vector<GpuUsage> gpus;  // Empty when nvidia-smi did not answer.
};

// Of one host in one attempt.
struct UsageHistory {
  static constexpr bool is_stored = true;
  int format = 1;
  int attempt = 0;
  std::string host;
  std::vector<int> gpu_indices;  // As nvidia-smi numbers the job's GPUs.
  std::vector<UsageSample> samples;
};

struct LossPoint {
  int attempt = 0;
  int64_t step = 0;
  double loss = 0;
};

struct HostUsage {
  static constexpr std::string_view kind = "host_usage";
  std::vector<UsageHistory> histories;
  std::vector<LossPoint> losses;
  int64_t now_us = 0;
};

// Of all the attempts that ran on this host.
struct ReadUsage {
  static constexpr std::string_view kind = "read_usage";
  using Reply = HostUsage;
  std::string job_id;
};

}  // namespace clusterctl

#include "agent/job/diagnostics/usage_log.hpp"

#include <algorithm>
#include <cmath>

namespace clusterctl {
namespace {

constexpr double idle_percent = 5;
// A GPU is pointed out once it has been idle for half of the attempt, within these bounds.
constexpr double min_idle_seconds = 15;
constexpr double max_idle_seconds = 600;

void merge(UsageSample& into, const UsageSample& later) {
  const double share = later.seconds / (into.seconds + later.seconds);
  const auto mix = [&](double& mean, double value) { mean = std::lerp(mean, value, share); };
  mix(into.cpu_percent, later.cpu_percent);
  mix(into.memory_mib, later.memory_mib);
  mix(into.received_rate, later.received_rate);
  mix(into.sent_rate, later.sent_rate);
  if (into.gpus.empty()) into.gpus = later.gpus;
  for (size_t i = 0; i < std::min(into.gpus.size(), later.gpus.size()); ++i) {
    mix(into.gpus[i].percent, later.gpus[i].percent);
    mix(into.gpus[i].memory_mib, later.gpus[i].memory_mib);
  }
  into.seconds += later.seconds;
  into.end_us = later.end_us;
}

}  // namespace

void UsageLog::add(UsageSample sample, const std::vector<int>& gpu_indices) {
  if (!sample.gpus.empty()) {
    history_.gpu_indices = gpu_indices;
    count_gpus(sample);
  }
  std::vector<UsageSample>& samples = history_.samples;
  if (merged_in_last_ < merged_) {
    ++merged_in_last_;
    return merge(samples.back(), sample);
  }
  if (samples.size() == max_samples) {
    std::vector<UsageSample> halved;
    for (size_t i = 0; i < max_samples; i += 2)
      merge(halved.emplace_back(samples[i]), samples[i + 1]);
    samples = std::move(halved);
    merged_ *= 2;
  }
  samples.push_back(std::move(sample));
  merged_in_last_ = 1;
}

void UsageLog::count_gpus(const UsageSample& sample) {
  idle_seconds_.resize(sample.gpus.size());
  totals_.gpu_seconds += sample.seconds * static_cast<double>(sample.gpus.size());
  const double limit = std::clamp(totals_.gpu_seconds / static_cast<double>(2 * sample.gpus.size()),
                                  min_idle_seconds, max_idle_seconds);
  totals_.idle_gpus.clear();
  totals_.idle_seconds = 0;
  for (size_t i = 0; i < sample.gpus.size(); ++i) {
    totals_.busy_seconds += sample.seconds * sample.gpus[i].percent / 100;
    double& idle = idle_seconds_[i];
    idle = sample.gpus[i].percent < idle_percent ? idle + sample.seconds : 0;
    if (idle < limit) continue;
    totals_.idle_seconds = totals_.idle_gpus.empty() ? idle : std::min(totals_.idle_seconds, idle);
    totals_.idle_gpus.push_back(history_.gpu_indices.at(i));
  }
}

}  // namespace clusterctl

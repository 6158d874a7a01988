#include "clusterctl/job/state/history.hpp"

#include "common/os/self.hpp"

namespace clusterctl {

std::optional<AttemptTimes> current_times(const JobView& job) {
  std::optional<AttemptTimes> times = job.status.times;
  if (times && job.status.running_since_us) {
    const bool runs = job.status.state == JobState::running;
    const int64_t end_us = job.status.ended_us.value_or(wall_clock_us() - (runs ? 0 : job.idle_us));
    const int64_t since_us = std::max<int64_t>(0, *job.status.running_since_us);
    times->ran_us = end_us > since_us ? end_us - since_us : 0;
  }
  return times;
}

std::vector<AttemptTimes> attempts_of(const JobView& job) {
  std::vector<AttemptTimes> attempts = job.job.earlier_attempts;
  if (const auto times = current_times(job)) attempts.emplace_back(*times).unsaved_us = 0;
  return attempts;
}

std::optional<double> goodput_of(const std::vector<AttemptTimes>& attempts) {
  double kept = 0;
  double all = 0;
  for (const AttemptTimes& one : attempts) {
    kept += static_cast<double>(one.ran_us) - static_cast<double>(one.unsaved_us);
    all += static_cast<double>(one.ran_us) + static_cast<double>(one.wait_us);
  }
  return all > 0 ? std::optional(kept / all) : std::nullopt;
}

std::optional<int64_t> silence_us_of(const JobView& job) {
  if (job.status.state != JobState::running) return std::nullopt;
  return job.last_output ? job.last_output->age_us
                         : current_times(job).value_or(AttemptTimes()).ran_us;
}

bool ranks_never_met(const JobView& job) {
  constexpr int64_t time_to_meet_us = 120'000'000;
  return job.status.ranks_never_met &&
         (job.status.state == JobState::succeeded ||
          current_times(job).value_or(AttemptTimes()).ran_us > time_to_meet_us);
}

std::optional<GpuUse> gpu_use_of(const JobView& job) {
  double gpus = 0;
  for (const JobHost& host : job.job.hosts) gpus += host.gpus;
  if (gpus == 0) return std::nullopt;
  GpuUse use;
  for (const AttemptTimes& times : attempts_of(job))
    use.hours += static_cast<double>(times.ran_us) / 3600e6 * times.ranks * gpus / job.job.ranks();
  double sampled = 0;
  double busy = 0;
  for (const GpuTotals& totals : job.gpu_totals) {
    sampled += totals.gpu_seconds;
    busy += totals.busy_seconds;
    if (totals.attempt == job.job.attempt && !totals.idle_gpus.empty()) use.idle.push_back(totals);
  }
  if (sampled > 0) use.mean_percent = 100 * busy / sampled;
  return use;
}

}  // namespace clusterctl

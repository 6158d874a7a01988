#include "agent/job/supervisor/progress_watch.hpp"

#include <algorithm>
#include <cmath>

namespace clusterctl {
namespace {

// A rank is steadily slow when it lags by this much in so many windows in a row.
constexpr double slow_ratio = 1.1;
constexpr size_t steady_windows = 5;
constexpr int64_t window_steps = 4;
// Samples are noisy, so the peers must wait for this much more of their time than the rank does.
constexpr int64_t window_samples = 50;
constexpr double slow_share = 0.2;
constexpr double min_own_share = 0.05;

double lower_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace

bool ProgressWatch::receive(int index, const ProgressStats& progress_stats) {
  const ProgressStats before = std::exchange(hosts_.at(index), progress_stats);
  for (const RankTiming& timing : progress_stats.timings) {
    has_taken_a_step_ |= timing.steps > 0 && timing.sampled_ranks == 0;
    // Each rank may have a process group of its own.
    if (timing.sampled_ranks == 1) continue;
    Lag& lag = ranks_[timing.rank];
    const auto is_full = [&] {
      return lag.now.steps - lag.at_start.steps >=
             (timing.sampled_ranks > 0 ? window_samples : window_steps);
    };
    sampled_ranks_ = std::max(sampled_ranks_, timing.sampled_ranks);
    const bool was_full = is_full();
    lag.now = timing;
    lag.host = job_.hosts[index].name;
    if (!was_full && is_full()) ++ranks_with_full_window_;
  }
  if (ranks_with_full_window_ >= std::max(job_.ranks(), sampled_ranks_)) close_window();
  uses_progress_files_ |= progress_stats.touches != 0;
  return uses_progress_files_ ? progress_stats.touches != before.touches
                              : progress_stats.lines != before.lines ||
                                    progress_stats.quiet_work != before.quiet_work;
}

// Against the lower median, which of two ranks is the faster.
void ProgressWatch::close_window() {
  ranks_with_full_window_ = 0;
  std::vector<double> step_seconds;
  for (auto& [rank, lag] : ranks_) {
    const RankTiming start = std::exchange(lag.at_start, lag.now);
    step_seconds.push_back((lag.now.own_seconds - start.own_seconds) /
                           static_cast<double>(lag.now.steps - start.steps));
  }
  const double usual = std::max(lower_median(step_seconds), sampled_ranks_ > 0 ? min_own_share : 0);
  const double limit = sampled_ranks_ > 0 ? 1 + slow_share / usual : slow_ratio;
  slow_rank_.reset();
  auto seconds = step_seconds.begin();
  for (auto& [rank, lag] : ranks_) {
    const double ratio = usual > 0 ? *seconds++ / usual : 1;
    ratio >= limit ? lag.ratios.push_back(ratio) : lag.ratios.clear();
    if (lag.ratios.size() > steady_windows) lag.ratios.erase(lag.ratios.begin());
    if (lag.ratios.size() < steady_windows) continue;
    const auto percent = static_cast<int>(std::lround(100 * (lower_median(lag.ratios) - 1)));
    if (!slow_rank_ || percent > slow_rank_->percent) slow_rank_ = {rank, lag.host, percent};
  }
}

Strings ProgressWatch::hosts_on_sockets() const {
  Strings names;
  for (size_t i = 0; i < hosts_.size(); ++i) {
    if (hosts_[i].nccl_uses_sockets) names.push_back(job_.hosts[i].name);
  }
  return names;
}

bool ProgressWatch::runs_separately() const {
  return job_.ranks() > 1 && !job_.request.uses_mpi() && !job_.request.has_independent_ranks &&
         std::ranges::all_of(hosts_, &ProgressStats::runs_pytorch) &&
         std::ranges::none_of(hosts_, &ProgressStats::has_met_peers);
}

int64_t ProgressWatch::dropped_log_bytes() const {
  int64_t bytes = 0;
  for (const ProgressStats& host : hosts_) bytes += host.dropped_log_bytes;
  return bytes;
}

}  // namespace clusterctl

#pragma once

#include <map>

#include "agent/link/messages.hpp"

namespace clusterctl {

// What the runners' heartbeats tell of an attempt: when it last got on, and which rank lags.
class ProgressWatch {
public:
  explicit ProgressWatch(Job job) : job_(std::move(job)), hosts_(job_.hosts.size()) {}

  // Whether it shows progress. Once any rank uses its progress file, nothing else counts.
  bool receive(int index, const ProgressStats& progress_stats);

  bool has_taken_a_step() const { return has_taken_a_step_; }
  int64_t dropped_log_bytes() const;
  Strings hosts_on_sockets() const;
  // Whether every host has run PyTorch so far without a process group, though it should have one.
  bool runs_separately() const;
  const std::optional<SlowRank>& slow_rank() const { return slow_rank_; }

private:
  struct Lag {
    RankTiming at_start;  // Of the window.
    RankTiming now;
    std::string host;
    std::vector<double> ratios;  // To its peers, in the last windows; all too high.
  };
  void close_window();

  Job job_;
  std::vector<ProgressStats> hosts_;
  bool uses_progress_files_ = false;
  bool has_taken_a_step_ = false;
  std::map<int, Lag> ranks_;
  int sampled_ranks_ = 0;
  int ranks_with_full_window_ = 0;
  std::optional<SlowRank> slow_rank_;
};

}  // namespace clusterctl

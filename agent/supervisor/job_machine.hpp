// The life of a job, without sockets or clocks:
//
//   every keeper is ready   -> the first one starts mpirun
//   every rank has started  -> running
//   every rank has succeeded, one has failed, a host is lost, or the user says stop
//                           -> every keeper ends its ranks
//   every keeper has done so, or is lost
//                           -> the final status, with the likeliest cause
//
// The cause is chosen last because the first rank to be reported is often a victim.
#pragma once

#include <utility>

#include "agent/link/messages.hpp"

namespace clusterctl {

inline constexpr int every_keeper = -1;

struct Dispatch {
  int keeper = every_keeper;
  Order order;
};

class JobMachine {
public:
  explicit JobMachine(Job job);

  void hear(const Report& report);
  // The keeper's link closed or fell silent.
  void lose_keeper(int index, const std::string& why);
  // With a cause, the job fails.
  void stop(const StopJob& request);

  // Time is up for keepers to join, for ranks to start, or for ranks to end.
  void expire_joining();
  void expire_starting();
  void expire_ending();

  std::vector<Dispatch> take_orders() { return std::exchange(orders_, {}); }
  const JobStatus& status() const { return status_; }
  Duration grace() const { return Duration(grace_ms_); }
  bool is_ending() const { return outcome_.has_value(); }

private:
  enum class Phase { absent, joined, ready, gone };
  // Likeliest first.
  enum class Blame { host, rank_signal, launcher_signal, rank_exit, launcher_exit, victim, none };

  struct Keeper {
    Phase phase = Phase::absent;
    int ranks_started = 0;
  };

  void on_rank_end(int index, const RankEnd& end);
  void fail(int index, Blame blame, Cause cause);
  void end_as(JobState outcome, int64_t grace_ms = short_grace_ms);
  void advance();

  Job job_;
  std::vector<Keeper> keepers_;
  bool launched_ = false;
  int ranks_started_ = 0;
  int ranks_succeeded_ = 0;
  std::optional<JobState> outcome_;
  int64_t grace_ms_ = 0;
  Blame blame_ = Blame::none;
  Cause cause_;
  JobStatus status_;
  std::vector<Dispatch> orders_;
};

}  // namespace clusterctl

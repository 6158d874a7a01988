// One attempt of a job, without sockets or clocks:
//
//   every keeper is ready   -> they start the ranks, or the first one starts mpirun
//   every rank has started  -> running
//   every rank has succeeded, one has failed, a host is lost, nothing gets on, or the user says
//   stop
//                           -> every keeper ends its ranks
//   every keeper has done so, or is lost
//                           -> the final state, with the likeliest cause
//
// The cause is chosen last because the first rank to be reported is often a victim.
#pragma once

#include <utility>

#include "agent/supervisor/verdict.hpp"

namespace clusterctl {

inline constexpr int every_keeper = -1;

struct Dispatch {
  int keeper = every_keeper;
  Order order;
};

class JobMachine {
public:
  explicit JobMachine(const Job& job);

  void hear(const Report& report);
  // The keeper's link closed or fell silent.
  void lose_keeper(int index, const std::string& why);
  // With a cause, the job fails.
  void stop(const StopJob& request);

  // Time is up for keepers to join, for ranks to start, to get on, or to end.
  void expire_joining();
  void expire_starting();
  void expire_progress();
  void expire_ending();

  std::vector<Dispatch> take_orders() { return std::exchange(orders_, {}); }
  JobState state() const { return state_; }
  Verdict verdict() const { return inquiry_.conclude(); }
  Duration grace() const { return Duration(grace_ms_); }
  bool has_launched() const { return launched_; }
  bool is_ending() const { return outcome_.has_value(); }

private:
  enum class Phase { absent, joined, ready, gone };

  struct Keeper {
    Phase phase = Phase::absent;
    int ranks_to_start = 0;
  };

  void on_rank_end(const Report& report);
  void fail(int index, Blame blame, Cause cause);
  void end_as(JobState outcome, Order order = {});
  void advance();

  std::vector<Keeper> keepers_;
  int ranks_to_start_;
  int ranks_to_succeed_;
  int port_ = 0;
  bool launched_ = false;
  std::optional<JobState> outcome_;
  int64_t grace_ms_ = 0;
  Inquiry inquiry_;
  JobState state_ = JobState::starting;
  std::vector<Dispatch> orders_;
};

}  // namespace clusterctl

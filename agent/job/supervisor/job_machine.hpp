// One attempt of a job, without sockets or clocks:
//
//   every runner is ready, and every host has the job's files
//                           -> they start the ranks, or the first one starts mpirun
//   every rank has started  -> running
//   every rank has succeeded, one has failed, a host is lost, nothing makes progress, or the user
//   says stop
//                           -> every runner ends its ranks
//   every runner has done so, or is lost
//                           -> the final state, with the likeliest cause
//
// The cause is chosen last because the first rank to be reported is often a victim.
#pragma once

#include <utility>

#include "agent/job/supervisor/diagnosis.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

inline constexpr int every_runner = -1;

struct Dispatch {
  int runner = every_runner;
  RunnerCommand command;
};

inline Cause lost_host_cause(const std::string& host, const std::string& why) {
  return {.host = host,
          .message = "the host was lost: " + why,
          .fix = "run clusterctl check to see whether it is down or cut off"};
}

class JobMachine {
public:
  explicit JobMachine(const Job& job);

  void receive(const RunnerEvent& report);
  // The runner's link closed or fell silent.
  void lose_runner(int index, const std::string& why);
  void files_are_ready();
  // With a cause, the job fails.
  void stop(const StopJob& request);

  // Time is up for runners to join, for ranks to start, to get on, or to end.
  void expire_joining();
  void expire_starting();
  void expire_progress();
  void expire_ending();

  std::vector<Dispatch> take_commands() { return std::exchange(commands_, {}); }
  JobState state() const { return state_; }
  Diagnosis diagnosis() const { return analyzer_.conclude(); }
  Duration grace() const { return Duration(grace_ms_); }
  bool has_launched() const { return launched_; }
  bool is_ending() const { return outcome_.has_value(); }

private:
  enum class Phase { absent, joined, ready, gone };

  struct Runner {
    Phase phase = Phase::absent;
    int ranks_to_start = 0;
  };

  void on_rank_end(const RunnerEvent& report);
  void fail(int index, FailureClass failure_class, Cause cause);
  void end_as(JobState outcome, RunnerCommand command = {});
  void advance();

  std::vector<Runner> runners_;
  int ranks_to_start_;
  int ranks_to_succeed_;
  bool awaits_files_;
  int port_ = 0;
  bool launched_ = false;
  std::optional<JobState> outcome_;
  int64_t grace_ms_ = 0;
  FailureAnalyzer analyzer_;
  JobState state_ = JobState::starting;
  std::vector<Dispatch> commands_;
};

}  // namespace clusterctl

// What a job's own processes tell each other.
#pragma once

#include "agent/job/diagnostics/diagnostics.hpp"
#include "common/async/loop.hpp"
#include "common/model/job.hpp"
#include "common/model/replies.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

inline constexpr Duration heartbeat_period = 2s;
// For an answer that a healthy process of the job gives at once.
inline constexpr Duration answer_limit = 30s;
// Between SIGTERM and SIGKILL, unless the user stops the job. After a failure nothing can be saved.
inline constexpr int64_t short_grace_ms = 2000;
// At a shutdown, ranks on other hosts may already wait for one that is gone.
inline constexpr int64_t shutdown_grace_ms = 10'000;

// Tells the programs that mpirun starts which attempt of which job they belong to.
inline constexpr const char* run_variable = "CLUSTERCTL_RUN";

enum class EventType {
  heartbeat,
  joined,
  ready,
  rank_started,
  rank_ended,
  launcher_failed,
  launcher_killed,
  host_failed,
  stop_asked,
  ranks_gone,
  healthy,
  unhealthy,
  start_daemon,
  // These two are for the runner's shim.
  ask_lease,
  idle,
  // And these come from a shim.
  lease_lost,
  away,
  left,
};
constexpr auto enum_names(EventType) {
  return std::to_array<std::string_view>(
      {"heartbeat", "joined", "ready", "rank_started", "rank_ended", "launcher_failed",
       "launcher_killed", "host_failed", "stop_asked", "ranks_gone", "healthy", "unhealthy",
       "start_daemon", "ask_lease", "idle", "lease_lost", "away", "left"});
}

struct RankTiming {
  int rank = 0;
  int64_t steps = 0;
  double own_seconds = 0;
  // For a user's program, the number of its ranks. Its "steps" are then samples, and its
  // "seconds" those of them at which it was in no collective.
  int sampled_ranks = 0;
};

// How far one host's ranks have got. Of the first three, only changes mean anything.
struct ProgressStats {
  int64_t lines = 0;
  int64_t touches = 0;     // Of their progress files; 0 while there is none.
  int64_t quiet_work = 0;  // Collectives that have completed, and other signs of work.
  std::vector<RankTiming> timings;
  int64_t dropped_log_bytes = 0;
  bool nccl_uses_sockets = false;
  bool runs_pytorch = false;
  bool has_met_peers = false;  // In a process group of more than one.
};

// From mpirun's hook to the runner that started mpirun.
struct StartDaemon {
  static constexpr std::string_view kind = "start_daemon";
  using Reply = Done;
  int index = 0;
  std::vector<std::string> arguments;
};

// From a runner to the supervisor, through their shims.
struct RunnerEvent {
  static constexpr std::string_view kind = "report";
  EventType event_type = EventType::heartbeat;
  int index = 0;  // The runner's among the members, which the supervisor turns into the job's.
  int attempt = 0;
  ProgressStats progress_stats;  // With `heartbeat` and `ranks_gone`.
  // With `joined`, the file service's. With the first host's `ready`, one for the ranks to meet at.
  int port = 0;
  RankEnd rank_end;
  ErrorTail words;  // Of the rank that ended.
  std::optional<KernelEvent> kernel;
  std::vector<LiveRank> live_ranks;  // With `ranks_gone`.
  Cause cause;
  int64_t grace_ms = short_grace_ms;  // With `stop_asked` and `host_failed`.
  // With `joined` and `ranks_gone`: how old the trainer's newest checkpoint on this host is.
  std::optional<int64_t> save_age_ms;
  int64_t silent_ms = 0;  // With `away` and `lease_lost`.
  std::optional<StartDaemon> daemon;
};

// systemd sends SIGTERM to every process at a shutdown.
inline Cause shutdown_cause() {
  return {.message = "the host is shutting down, or something else sent SIGTERM to the job's agent",
          .fix = "once the host passes clusterctl check, continue with clusterctl resume"};
}

// Of each such option in a command line.
inline void replace_value(Strings& arguments, std::string_view option, const std::string& value) {
  for (size_t i = 0; i + 1 < arguments.size(); ++i) {
    if (arguments[i] == option) arguments[i + 1] = value;
  }
}

inline Cause as_cause(const Error& error) {
  return {.message = error.what(), .fix = error.fix()};
}

enum class CommandType {
  // These three come from a shim: a first supervisor is there, a later one, or a lease.
  join,
  rejoin,
  lease,
  start_ranks,
  start_daemon,
  end_ranks,
  record_status,
  recheck,
  begin_attempt,
  release,
  upload_output,
  note,
};
constexpr auto enum_names(CommandType) {
  return std::to_array<std::string_view>({"join", "rejoin", "lease", "start_ranks", "start_daemon",
                                          "end_ranks", "record_status", "recheck", "begin_attempt",
                                          "release", "upload_output", "note"});
}

// From a supervisor to a runner. `release`, or a status that has ended, is the last order.
struct RunnerCommand {
  static constexpr std::string_view kind = "order";
  CommandType type = CommandType::note;
  int port = 0;  // With `start_ranks` and `upload_output`.
  std::vector<std::string> daemon_arguments;
  JobStatus status;  // With `end_ranks`, only the state that the attempt is heading for.
  // With `end_ranks`: the time that ranks get to end by themselves, and then after SIGTERM.
  int64_t wait_limit_ms = 0;
  int64_t grace_ms = short_grace_ms;
  bool takes_stacks = false;  // With `end_ranks`: no rank has shown itself to be the cause.
  // With `begin_attempt`: the job, and which member is each of its hosts.
  std::optional<Job> job;
  std::vector<int> members;
  std::string text;          // With `note`: a line for the job's log.
  std::string address;       // With `upload_output`.
  int64_t lease_end_ms = 0;  // In time since boot.
  bool announces = false;    // With `record_status`: no supervisor is left to run --on-change.
};

// From the program that mpirun takes for a rank, to that rank's runner. The reply comes only once
// the real rank has succeeded.
struct StartRank {
  static constexpr std::string_view kind = "start_rank";
  using Reply = Done;
  Variables variables;
};

}  // namespace clusterctl

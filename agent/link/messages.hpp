// What a job's own processes tell each other.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/requests.hpp"

namespace clusterctl {

inline constexpr Duration heartbeat_period = 2s;
// A keeper or a supervisor that hears nothing for this long gives the other up.
inline constexpr Duration longest_silence = 30s;
// Between SIGTERM and SIGKILL, unless the user stops the job. After a failure nothing can be saved.
inline constexpr int64_t short_grace_ms = 2000;

// Tells the programs that mpirun starts which attempt of which job they belong to.
inline constexpr const char* run_variable = "CLUSTERCTL_RUN";

enum class News {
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
};
constexpr auto enum_names(News) {
  return std::to_array<std::string_view>({"heartbeat", "joined", "ready", "rank_started",
                                          "rank_ended", "launcher_failed", "launcher_killed",
                                          "host_failed", "stop_asked", "ranks_gone"});
}

// From a keeper to its supervisor.
struct Report {
  static constexpr std::string_view kind = "report";
  News news = News::heartbeat;
  int index = 0;
  RankEnd rank_end;
  Cause cause;
  int64_t grace_ms = 0;  // With `stop_asked`.
};

enum class Action { heartbeat, start_mpirun, start_daemon, end_ranks, record_status };
constexpr auto enum_names(Action) {
  return std::to_array<std::string_view>(
      {"heartbeat", "start_mpirun", "start_daemon", "end_ranks", "record_status"});
}

// From a supervisor to a keeper. A status that has ended is the last order.
struct Order {
  static constexpr std::string_view kind = "order";
  Action action = Action::heartbeat;
  std::vector<std::string> daemon_arguments;
  JobStatus status;
  int64_t grace_ms = short_grace_ms;  // With `end_ranks`.
};

// From mpirun's hook to the supervisor.
struct StartDaemon {
  static constexpr std::string_view kind = "start_daemon";
  using Reply = Done;
  int index = 0;
  std::vector<std::string> arguments;
};

// From the program that mpirun takes for a rank, to that rank's keeper. The reply comes only once
// the real rank has succeeded.
struct StartRank {
  static constexpr std::string_view kind = "start_rank";
  using Reply = Done;
  std::vector<std::string> command;
  Variables variables;
};

}  // namespace clusterctl

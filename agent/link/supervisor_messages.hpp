// What a supervisor and the shim that started it tell each other, besides the runners' events.
#pragma once

#include "common/model/job_requests.hpp"

namespace clusterctl {

struct StartSupervisor {
  static constexpr std::string_view kind = "start_supervisor";
  Job job;  // As it was launched or resumed.
  VoterRecord voters;
  int member = 0;  // This host.
  std::string secret;
  Variables secrets;  // The user's.
  StartingFiles files;
  // The rest is for one that takes over: from whom, and how long ago it was heard and last shared.
  std::optional<int> predecessor;
  int64_t silent_ms = 0;
  int64_t state_age_ms = 0;
  std::string attachment;  // What it shared, if anything.

  const std::vector<Member>& members() const { return voters.members; }
  const std::string& address() const { return members().at(member).address; }
};

inline constexpr int every_member = -1;

struct ToRunner {
  static constexpr std::string_view kind = "to_runner";
  int member = every_member;
  std::string attachment;  // A RunnerCommand.
};

// Replaces what a later supervisor would start from. The final one is the runners' last command.
struct ShareState {
  static constexpr std::string_view kind = "share_state";
  int attempt = 0;
  int successor = 0;
  bool is_final = false;
  bool opens_attempt = false;  // The answer waits until no rank of an earlier attempt can be alive.
  std::string attachment;
};

// Answers each `ShareState`, in order, once a quorum has it.
struct StateShared {
  static constexpr std::string_view kind = "state_shared";
};

}  // namespace clusterctl

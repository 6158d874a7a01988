// What a job's members tell each other to agree on a leader, a state and who may run ranks.
#pragma once

#include <array>
#include <string_view>

#include "common/model/voters.hpp"

namespace clusterctl {

// A time on one member's own clock, or a span of time.
using Millis = int64_t;

inline constexpr Millis long_ago = INT64_MIN / 4;
inline constexpr int no_member = -1;
inline constexpr int no_live_attempt = -1;

struct Silence {
  int member = 0;
  Millis length = 0;
};

// The leader replaces it whole, so there is no log to replay.
struct SharedState {
  StateVersion version;
  Voters voters;
  int attempt = no_live_attempt;  // The newest that has been begun.
  int successor = no_member;      // Who should stand first when the leader is gone.
  // These hold no lease, and get none for this attempt. A later leader need not wait for them.
  std::vector<int> without_lease;
  std::vector<Silence> silences;  // So that a later leader goes on counting them.
  bool is_final = false;          // The job has ended.
  std::string attachment;         // The supervisor's.
};

enum class ElectionMessageType { ask_prevote, prevote, ask_vote, vote, heartbeat, ack, resign };
constexpr auto enum_names(ElectionMessageType) {
  return std::to_array<std::string_view>(
      {"ask_prevote", "prevote", "ask_vote", "vote", "heartbeat", "ack", "resign"});
}

struct ElectionMessage {
  ElectionMessageType type = ElectionMessageType::heartbeat;
  int from = no_member;
  int to = no_member;
  int64_t term = 0;
  StateVersion version;     // Of the sender's state.
  bool is_leaving = false;  // The sender runs no ranks, and never will again.
  // A heartbeat and an ack each carry the sender's time, and return the other's.
  Millis stamp = long_ago;
  Millis echo = long_ago;
  // With `heartbeat`, how long after `echo` the lease lasts. With `vote`, how much longer leases
  // that the voter has backed may last.
  Millis span = 0;
  // With `heartbeat`, the attempt that the lease is for. With `ack`, the one whose ranks may live.
  int attempt = no_live_attempt;
  // With a vote or prevote, that it is given. With `ack`, that the state's voters are on the disk.
  bool agrees = false;
  int successor = no_member;  // With `resign`.
  std::optional<SharedState> state;
};

}  // namespace clusterctl

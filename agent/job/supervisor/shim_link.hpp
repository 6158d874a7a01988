#pragma once

#include "agent/link/messages.hpp"
#include "agent/link/supervisor_messages.hpp"
#include "common/async/message_stream.hpp"

namespace clusterctl {

// The supervisor's link to its shim, and through it to every runner. Members are known by number.
class ShimLink {
public:
  // The `index` of an event is the member. One that joins again has ended its ranks.
  ShimLink(MessageStream& shim, size_t members, std::function<void(const RunnerEvent&)> on_event);

  // Throws Error if the shim hangs up.
  Task<> run();

  bool has(int member) const { return has_joined_.at(member); }
  // False if that runner is not there.
  bool send(int member, const RunnerCommand& command);
  void send_to_all(const RunnerCommand& command);

  void share(const ShareState& state);
  // Until a quorum has all that was shared. Without a quorum, the shim ends this process.
  Task<> await_quorum();

private:
  Task<> send_keepalives();

  MessageStream& shim_;
  std::function<void(const RunnerEvent&)> on_event_;
  std::vector<bool> has_joined_;
  int64_t shared_ = 0;
  int64_t answered_ = 0;
  Event changed_;
};

}  // namespace clusterctl

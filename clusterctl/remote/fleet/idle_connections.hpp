#pragma once

#include "common/async/group.hpp"
#include "common/async/message_stream.hpp"

namespace clusterctl {

// How often the controller gives each agent a keepalive.
inline constexpr Duration keepalive_period = 10s;

// Each host's connection between two requests. Agents, sshd and NAT gateways all hang up on one
// that is silent, and one host may have to wait hours for another.
class IdleConnections {
public:
  explicit IdleConnections(size_t hosts);

  void put(size_t host, std::unique_ptr<MessageStream> agent);
  // Null when there is none that can be trusted to work.
  std::unique_ptr<MessageStream> take(size_t host);

private:
  struct Idle {
    std::unique_ptr<MessageStream> agent;
    int64_t last_word_us = 0;
  };
  Task<> send_keepalives();

  std::vector<Idle> idle_;
  TaskGroup keepalives_;
};

}  // namespace clusterctl

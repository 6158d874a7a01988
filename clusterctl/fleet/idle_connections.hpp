#pragma once

#include "common/async/channel.hpp"
#include "common/async/group.hpp"

namespace clusterctl {

// How often the controller gives each agent a sign of life.
inline constexpr Duration pulse_period = 10s;

// Each host's connection between two requests. Agents, sshd and NAT gateways all hang up on one
// that is silent, and one host may have to wait hours for another.
class IdleConnections {
public:
  explicit IdleConnections(size_t hosts);

  void put(size_t host, std::unique_ptr<Channel> agent);
  // Null when there is none that can be trusted to work.
  std::unique_ptr<Channel> take(size_t host);

private:
  struct Idle {
    std::unique_ptr<Channel> agent;
    int64_t last_word_us = 0;
  };
  Task<> give_signs_of_life();

  std::vector<Idle> idle_;
  TaskGroup pulse_;
};

}  // namespace clusterctl

#include "clusterctl/remote/fleet/idle_connections.hpp"

#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// No sign is given during a prompt, or while this machine sleeps, which only the wall clock shows.
constexpr int64_t max_neglect_us = std::chrono::microseconds(2 * keepalive_period).count();

}  // namespace

IdleConnections::IdleConnections(size_t hosts) : idle_(hosts) {
  keepalives_.spawn(send_keepalives());
}

void IdleConnections::put(size_t host, std::unique_ptr<MessageStream> agent) {
  idle_.at(host) = {std::move(agent), wall_clock_us()};
}

std::unique_ptr<MessageStream> IdleConnections::take(size_t host) {
  Idle& idle = idle_.at(host);
  if (wall_clock_us() - idle.last_word_us > max_neglect_us) idle.agent.reset();
  return std::move(idle.agent);
}

Task<> IdleConnections::send_keepalives() {
  while (true) {
    co_await sleep_for(keepalive_period);
    for (size_t host = 0; host < idle_.size(); ++host) {
      std::unique_ptr<MessageStream> agent = take(host);
      if (agent) agent->send(Frame{std::string(keepalive_kind)});
      put(host, std::move(agent));
    }
  }
}

}  // namespace clusterctl

#pragma once

#include "clusterctl/fleet/agent_delivery.hpp"
#include "clusterctl/fleet/options.hpp"
#include "clusterctl/inventory/host.hpp"
#include "clusterctl/ssh/client.hpp"
#include "common/async/channel.hpp"

namespace clusterctl {

struct Connection {
  std::unique_ptr<Channel> agent;
  Transport transport = Transport::automatic;
};

// Picks each host's transport, and gets an agent running at its far end.
class Connector {
public:
  explicit Connector(const FleetOptions& options);

  // Throws Unreachable, within the time limit.
  Task<Connection> connect(const Host& host);

private:
  // A stream whose far end has greeted us.
  struct Greeted {
    std::unique_ptr<Stream> stream;
    AgentDelivery::Greeting greeting;
    Transport transport = Transport::automatic;
  };

  Task<Greeted> reach(const Host& host, Duration limit);
  Task<Greeted> reach_locally();
  Task<Greeted> reach_by_libssh2(SshSettings settings, Unreachable& on_timeout);
  Task<Greeted> reach_by_system_ssh(SshTarget target, SshSettings settings, Duration limit);
  Task<Connection> finish(Greeted greeted);

  const FleetOptions& options_;
  AgentDelivery delivery_;
  SshConfig config_;
  SshClient client_;
  Semaphore terminal_{1};
  Semaphore uploads_{16};
};

}  // namespace clusterctl

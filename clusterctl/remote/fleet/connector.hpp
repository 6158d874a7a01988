#pragma once

#include "clusterctl/remote/fleet/agent_delivery.hpp"
#include "clusterctl/remote/fleet/new_host_keys.hpp"
#include "clusterctl/remote/fleet/options.hpp"
#include "clusterctl/remote/inventory/host.hpp"
#include "clusterctl/remote/ssh/client.hpp"
#include "common/async/message_stream.hpp"

namespace clusterctl {

struct Connection {
  std::unique_ptr<MessageStream> agent;
  Transport transport = Transport::automatic;
};

// Picks each host's transport, and gets an agent running at its far end.
class Connector {
public:
  explicit Connector(const FleetOptions& options);

  // Throws Unreachable, within the time limit.
  Task<Connection> connect(const Host& host);
  const Strings& agent_hashes() const { return delivery_.hashes(); }

private:
  // A stream whose far end has greeted us.
  struct Greeted {
    std::unique_ptr<Stream> stream;
    AgentDelivery::Greeting greeting;
    Transport transport = Transport::automatic;
  };

  Task<Greeted> reach(const Host& host, SshTarget target, SshSettings settings, Duration limit);
  void note_new_key(const SshSettings& settings, bool is_recorded);
  Task<Greeted> reach_locally();
  Task<Greeted> reach_by_libssh2(SshSettings settings, Unreachable& on_timeout);
  Task<Greeted> reach_by_system_ssh(SshTarget target, SshSettings settings, Duration limit);
  Task<Connection> finish(Greeted greeted);

  const FleetOptions& options_;
  AgentDelivery delivery_;
  SshConfig config_;
  NewHostKeys new_keys_;
  SshClient client_;
  Semaphore terminal_{1};
  Semaphore uploads_{16};
};

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/ssh/bastion.hpp"

namespace clusterctl {

// SSH through libssh2: directly, or through bastions.
class SshClient {
public:
  // `timeout` is for logging in to a bastion, which no single host's deadline covers.
  SshClient(const SshConfig& config, Duration timeout, bool avoids_public_addresses)
      : config_(config), timeout_(timeout), avoids_public_addresses_(avoids_public_addresses) {}

  KnownHosts& known_hosts() { return known_hosts_; }

  // The command's standard input and output. Throws Unreachable or NeedsSystemSsh.
  // `on_timeout` is kept at what to report should the caller's time run out.
  Task<std::unique_ptr<Stream>> execute(SshSettings settings, std::string command,
                                        Unreachable& on_timeout);

private:
  Task<std::shared_ptr<SshSession>> connect(SshSettings settings, int depth,
                                            Unreachable& on_timeout);
  Task<std::shared_ptr<SshSession>> connect_to_bastion(std::string jumps, int depth);
  Bastion& bastion_for(const std::string& jumps, int depth);

  const SshConfig& config_;
  Duration timeout_;
  bool avoids_public_addresses_;
  KnownHosts known_hosts_;
  std::map<std::pair<int, std::string>, Bastion> bastions_;
};

}  // namespace clusterctl

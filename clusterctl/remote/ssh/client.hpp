#pragma once

#include "clusterctl/remote/ssh/bastion.hpp"

namespace clusterctl {

// SSH through libssh2: directly, or through bastions.
class SshClient {
public:
  // Without a `timeout`, the configuration gives one.
  SshClient(const SshConfig& config, std::optional<Duration> timeout, bool avoids_public_addresses)
      : config_(config), timeout_(timeout), avoids_public_addresses_(avoids_public_addresses) {}

  KnownHosts& known_hosts() { return known_hosts_; }

  // For the whole login, also through a proxy or a bastion.
  Duration login_limit(const SshSettings& settings) const;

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
  std::optional<Duration> timeout_;
  bool avoids_public_addresses_;
  KnownHosts known_hosts_;
  std::map<std::pair<int, std::string>, Bastion> bastions_;
};

}  // namespace clusterctl

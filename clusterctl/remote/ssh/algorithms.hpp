#pragma once

#include "clusterctl/remote/ssh/known_hosts.hpp"

namespace clusterctl {

struct Algorithms {
  Strings key_exchanges;
  Strings host_keys;
  Strings ciphers;
  Strings macs;
};

// What libssh2 may offer that host, best first. Throws NeedsSystemSsh if a list would be empty, or
// if the host's key must be checked against a certificate authority.
Algorithms algorithms_for(const SshSettings& settings, const std::vector<KnownKey>& on_file);

}  // namespace clusterctl

// Why a host could not be reached. Both SSH transports speak in these terms.
#pragma once

#include "common/text/error.hpp"

namespace clusterctl {

enum class SshFault {
  name_lookup,
  refused,
  no_route,
  timeout,
  no_banner,
  dropped,
  protocol,
  host_key,
  login,
  bastion,
  agent,
};

class Unreachable : public Error {
public:
  // Without a fix, the fault's usual one is given. Messages leave the host's name out, so that
  // hosts with the same problem share a line.
  Unreachable(SshFault fault, const std::string& message, const std::string& fix = {});

  SshFault fault() const { return fault_; }
  // The stable name of the finding, such as "ssh.refused".
  std::string check() const;

  // What a proxy or the host said, which `with_words` adds to the message.
  const std::string& words() const { return words_; }
  Unreachable with_words(const std::string& words) const;

private:
  SshFault fault_;
  std::string words_;
};

// libssh2 cannot do what this host needs, and the system's `ssh` may.
class NeedsSystemSsh : public Unreachable {
public:
  using Unreachable::Unreachable;
};

Unreachable changed_host_key(const std::string& name_on_file, const std::string& file);
Unreachable revoked_host_key();
Unreachable unknown_host_key();
Unreachable unconfirmed_host_key();
// `methods` is what the server would still take, such as "password".
Unreachable needs_more_than_a_key(const std::string& user, const std::string& methods);

}  // namespace clusterctl

#include "clusterctl/remote/ssh/algorithms.hpp"

#include "clusterctl/remote/ssh/failure.hpp"
#include "clusterctl/remote/ssh/patterns.hpp"

namespace clusterctl {
namespace {

const Strings key_exchanges = words(
    "curve25519-sha256 curve25519-sha256@libssh.org ecdh-sha2-nistp256 ecdh-sha2-nistp384 "
    "ecdh-sha2-nistp521 diffie-hellman-group16-sha512 diffie-hellman-group14-sha256");

// No certificates: libssh2 accepts them without checking who signed them.
const Strings host_keys = words(
    "ssh-ed25519 ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 rsa-sha2-512 "
    "rsa-sha2-256");

// Never chacha20-poly1305: through it, a hostile server can overwrite libssh2 1.11.1's heap
// (CVE-2026-55200).
const Strings ciphers =
    words("aes128-gcm@openssh.com aes256-gcm@openssh.com aes128-ctr aes192-ctr aes256-ctr");

const Strings macs = words(
    "hmac-sha2-256-etm@openssh.com hmac-sha2-512-etm@openssh.com hmac-sha2-256 hmac-sha2-512");

// Were we to take a key of a type that is not on file, an impostor could pass as a new host.
void keep_types_on_file(Strings& algorithms, const std::vector<KnownKey>& on_file) {
  Strings types;
  for (const auto& known : on_file) {
    if (known.marker == "@cert-authority") {
      throw NeedsSystemSsh(SshFault::protocol, "libssh2 cannot check host certificates");
    }
    if (known.marker.empty()) types.push_back(known.type);
  }
  if (types.empty()) return;
  std::erase_if(algorithms, [&](const std::string& algorithm) {
    return !contains(types, algorithm.starts_with("rsa-") ? "ssh-rsa" : algorithm);
  });
}

}  // namespace

Algorithms algorithms_for(const SshSettings& settings, const std::vector<KnownKey>& on_file) {
  Algorithms chosen{choose_algorithms(key_exchanges, settings.key_exchanges),
                    choose_algorithms(host_keys, settings.host_key_algorithms),
                    choose_algorithms(ciphers, settings.ciphers),
                    choose_algorithms(macs, settings.macs)};
  keep_types_on_file(chosen.host_keys, on_file);
  if (chosen.key_exchanges.empty() || chosen.host_keys.empty() || chosen.ciphers.empty() ||
      chosen.macs.empty()) {
    throw NeedsSystemSsh(SshFault::protocol,
                         "libssh2 may use none of the configured algorithms or known key types");
  }
  return chosen;
}

}  // namespace clusterctl

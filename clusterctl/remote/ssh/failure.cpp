#include "clusterctl/remote/ssh/failure.hpp"

#include <array>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

struct Kind {
  const char* check;
  const char* fix;
};

// In the order of SshFault.
constexpr auto kinds = std::to_array<Kind>({
    {"ssh.name_lookup", "check the spelling, or put its address in the hostfile"},
    {"ssh.refused", "start sshd there, or give the right port= in the hostfile"},
    {"ssh.no_route", "check that it is powered on, and that you are on its network or VPN"},
    {"ssh.timeout", "check that it is up, and that its firewall or security group admits you"},
    {"ssh.no_banner", "sshd is stuck or the host is overloaded, or port= is another service's"},
    {"ssh.dropped", "see sshd's log there, and its MaxStartups and PerSourcePenalties"},
    {"ssh.protocol", "try --transport ssh"},
    {"ssh.host_key", "compare its key with known_hosts"},
    {"ssh.login", "name the key with -i and the user with user@host, or run ssh-copy-id"},
    {"ssh.bastion", "check that the bastion itself can reach that host and port"},
    {"agent.start",
     "check that `ssh HOST true` works: a hung home folder, or a start-up file "
     "that waits for input, would stop it"},
});

const Kind& kind_of(SshFault fault) {
  return kinds.at(static_cast<size_t>(fault));
}

}  // namespace

Unreachable::Unreachable(SshFault fault, const std::string& message, const std::string& fix)
    : Error(message, fix.empty() ? kind_of(fault).fix : fix), fault_(fault) {}

Unreachable Unreachable::with_words(const std::string& words) const {
  if (words.empty()) return *this;
  Unreachable told(fault_, format_text("{}: {}", what(), words), fix());
  told.words_ = words;
  return told;
}

std::string Unreachable::check() const {
  return kind_of(fault_).check;
}

Unreachable changed_host_key(const std::string& name_on_file, const std::string& file) {
  return {SshFault::host_key, "its host key has changed from the one in " + file,
          format_text("if it was reinstalled, run {}; if not, someone may be posing as it",
                      shell_line({"ssh-keygen", "-f", file, "-R", name_on_file}))};
}

Unreachable revoked_host_key() {
  return {SshFault::host_key, "its host key is revoked",
          "give the host new keys; do not log in to it until then"};
}

Unreachable unknown_host_key() {
  return {SshFault::host_key, "its host key is unknown, and StrictHostKeyChecking is on",
          "add its key to known_hosts, or set StrictHostKeyChecking accept-new"};
}

Unreachable unconfirmed_host_key() {
  return {SshFault::host_key, "its host key is unknown, and StrictHostKeyChecking is ask",
          "run clusterctl in a terminal to be asked, or log in once with ssh"};
}

Unreachable needs_more_than_a_key(const std::string& user, const std::string& methods) {
  return {SshFault::login, format_text("login as {} needs more than a key ({})", user, methods),
          "run clusterctl in a terminal to be asked, or allow keys there and run ssh-copy-id"};
}

}  // namespace clusterctl

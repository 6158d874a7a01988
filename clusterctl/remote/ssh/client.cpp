#include "clusterctl/remote/ssh/client.hpp"

#include "clusterctl/remote/ssh/dial.hpp"
#include "clusterctl/remote/ssh/login.hpp"
#include "clusterctl/remote/trace/trace.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr int max_bastions_in_a_row = 8;

void refuse_what_libssh2_lacks(const SshSettings& settings) {
  if (!settings.unsupported.empty()) {
    throw NeedsSystemSsh(SshFault::protocol, "libssh2 cannot honour " + settings.unsupported);
  }
  for (const auto& file : settings.identity_files) {
    if (is_file(file + "-cert.pub")) {
      throw NeedsSystemSsh(SshFault::protocol, "libssh2 cannot use " + file + "-cert.pub");
    }
  }
}

}  // namespace

Duration SshClient::login_limit(const SshSettings& settings) const {
  if (timeout_) return *timeout_;
  // A proxy such as AWS's Session Manager first logs in itself.
  const auto limit_of = [](const SshSettings& one) {
    return std::max<Duration>(one.has_proxy_command ? 30s : 10s, one.connect_timeout_s * 1s);
  };
  Duration limit = limit_of(settings);
  for (const auto& hop : split(settings.jumps, ',')) {
    if (!hop.empty()) limit = std::max(limit, limit_of(config_.settings_for(parse_jump(hop))));
  }
  return limit;
}

Task<std::unique_ptr<Stream>> SshClient::execute(SshSettings settings, std::string command,
                                                 Unreachable& on_timeout) {
  const auto session = co_await connect(std::move(settings), 0, on_timeout);
  on_timeout = Unreachable(SshFault::agent, "the login succeeded, but no shell started in time");
  co_return co_await session->execute(std::move(command));
}

Task<std::shared_ptr<SshSession>> SshClient::connect(SshSettings settings, int depth,
                                                     Unreachable& on_timeout) {
  refuse_what_libssh2_lacks(settings);
  settings.avoids_public_addresses = avoids_public_addresses_;
  std::unique_ptr<Stream> wire;
  if (settings.jumps.empty()) {
    wire = co_await dial(settings, on_timeout);
  } else {
    if (const auto numeric = Endpoint::parse(settings.hostname, settings.port)) {
      require_allowed(settings, *numeric);
    }
    wire = co_await bastion_for(settings.jumps, depth)
               .tunnel(settings.hostname, settings.port, on_timeout);
  }
  trace(name_on_file(settings), "connected");
  const auto session = std::make_shared<SshSession>(std::move(wire));

  on_timeout =
      Unreachable(SshFault::no_banner, "it accepted the connection but sent no SSH greeting");
  co_await session->await_greeting();
  on_timeout = Unreachable(SshFault::timeout, "the key exchange timed out",
                           "the host is overloaded, or the path to it loses large packets (MTU)");
  co_await session->shake_hands(settings, known_hosts_);
  on_timeout =
      Unreachable(SshFault::login, "the login timed out",
                  "look for a hung home folder or directory service there, or raise --timeout");
  co_await log_in(*session, settings);
  trace(name_on_file(settings), "logged in as " + settings.user);
  co_return session;
}

Bastion& SshClient::bastion_for(const std::string& jumps, int depth) {
  if (depth >= max_bastions_in_a_row) {
    throw Unreachable(SshFault::bastion, "ProxyJump forms a loop",
                      "keep the bastion out of the Host pattern that sets ProxyJump");
  }
  const auto connect = [this, jumps, depth] { return connect_to_bastion(jumps, depth + 1); };
  return bastions_.try_emplace({depth, jumps}, connect).first->second;
}

Task<std::shared_ptr<SshSession>> SshClient::connect_to_bastion(std::string jumps, int depth) {
  Strings hops = split(jumps, ',');
  const std::string last = hops.back();
  hops.pop_back();
  SshSettings settings = config_.settings_for(parse_jump(last));
  if (!hops.empty()) settings.jumps = join(hops, ",");

  Unreachable failure(SshFault::bastion, "");
  try {
    // A little less than the hosts behind it have, so that they can report the reason.
    co_return co_await within(login_limit(settings) * 9 / 10, connect(settings, depth, failure));
  } catch (const NeedsSystemSsh&) {
    throw;
  } catch (const Unreachable& error) {
    if (error.fault() == SshFault::bastion) throw;
    failure = error;
  } catch (const Timeout&) {
    trace(last, "timed out");
  }
  const SshFault fault =
      failure.fault() == SshFault::dropped ? SshFault::dropped : SshFault::bastion;
  throw Unreachable(fault, format_text("its bastion {} failed: {}", last, failure.what()),
                    failure.fix());
}

}  // namespace clusterctl

#include "clusterctl/remote/ssh/dial.hpp"

#include <netdb.h>

#include <cerrno>

#include "common/async/sockets.hpp"
#include "common/async/thread.hpp"

namespace clusterctl {
namespace {

// How long one address has before the next is tried beside it. A name often has an IPv6 address
// that leads nowhere.
constexpr Duration head_start = 300ms;

std::vector<Endpoint> resolve(const std::string& name, int port, int family) {
  const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw Unreachable(SshFault::name_lookup,
                      format_text("its name was not found ({})", ::gai_strerror(error)));
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    endpoints.emplace_back(entry->ai_addr);
  }
  ::freeaddrinfo(found);
  return endpoints;
}

Task<std::vector<Endpoint>> look_up(const SshSettings& settings) {
  if (const auto numeric = Endpoint::parse(settings.hostname, settings.port)) {
    co_return std::vector{*numeric};
  }
  const int family = settings.address_family == "inet"    ? AF_INET
                     : settings.address_family == "inet6" ? AF_INET6
                                                          : AF_UNSPEC;
  // A thread for each name, so that one slow look-up holds up no other.
  const std::function<std::vector<Endpoint>()> work = [family, name = settings.hostname,
                                                       port = settings.port] {
    return resolve(name, port, family);
  };
  co_return co_await on_a_thread(work);
}

struct Attempts {
  std::unique_ptr<Stream> connected;
  std::optional<ConnectError> failure;
  int under_way = 0;
  Event changed;
};

Task<> attempt(Endpoint endpoint, Attempts& attempts) {
  ++attempts.under_way;
  try {
    auto stream = co_await connect_tcp(endpoint);
    if (!attempts.connected) attempts.connected = std::move(stream);
  } catch (const ConnectError& error) {
    // A refusal comes from the host itself, so it says the most.
    if (!attempts.failure || error.code() == ECONNREFUSED) attempts.failure = error;
  }
  --attempts.under_way;
  attempts.changed.notify();
}

Unreachable explain(const ConnectError& error, int port) {
  if (error.code() == ECONNREFUSED) {
    return {SshFault::refused, format_text("it refused the connection to port {}", port)};
  }
  if (error.code() == ETIMEDOUT) {
    return {SshFault::timeout, format_text("the connection to port {} timed out", port)};
  }
  return {SshFault::no_route, format_text("there is no route to it ({})", error.what())};
}

}  // namespace

void require_allowed(const SshSettings& settings, const Endpoint& endpoint) {
  // libssh2 1.11.1 has flaws that a server can reach before its key is checked.
  if (settings.avoids_public_addresses && endpoint.is_public()) {
    throw NeedsSystemSsh(SshFault::protocol, endpoint.ip() + " is a public address");
  }
}

Task<std::unique_ptr<Stream>> dial(const SshSettings& settings, Unreachable& on_timeout) {
  on_timeout = Unreachable(SshFault::name_lookup, "looking its name up timed out",
                           "check this machine's DNS, or put the address in the hostfile");
  const auto endpoints = co_await look_up(settings);

  for (const auto& endpoint : endpoints) require_allowed(settings, endpoint);
  on_timeout = explain(ConnectError(ETIMEDOUT), settings.port);
  Attempts attempts;
  TaskGroup group;
  for (const auto& endpoint : endpoints) {
    if (attempts.connected) break;
    group.spawn(attempt(endpoint, attempts));
    if (attempts.under_way > 0) co_await attempts.changed.wait(after(head_start));
  }
  while (!attempts.connected && attempts.under_way > 0) co_await attempts.changed.wait();
  if (!attempts.connected) throw explain(*attempts.failure, settings.port);
  co_return std::move(attempts.connected);
}

}  // namespace clusterctl

#include "agent/link/local_socket.hpp"

#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "common/async/sockets.hpp"
#include "common/os/files.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// A socket after `bind` or `connect`; none, with errno set, if that failed.
Fd open_named(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) throw_errno("cannot make a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return {};
  return socket;
}

std::optional<uid_t> peer_user(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

}  // namespace

std::string control_socket_name(const std::string& run, int index) {
  return compose("clusterctl/job/{}/control/{}", run, index);
}

std::string rank_socket_name(const std::string& run, int rank) {
  return compose("clusterctl/job/{}/rank/{}", run, rank);
}

std::string gpu_socket_name(const std::string& uuid) {
  return "clusterctl/gpu/" + uuid;
}

std::set<std::string> jobs_with_names() {
  constexpr std::string_view prefix = " @clusterctl/job/";
  std::set<std::string> ids;
  for (const auto& line : split(read_file("/proc/net/unix").value_or(""), '\n')) {
    const size_t at = line.find(prefix);
    if (at != std::string::npos) ids.insert(split(line.substr(at + prefix.size()), '/').front());
  }
  return ids;
}

std::unique_ptr<Watched> claim_name(const std::string& name) {
  Fd socket = open_named(name, ::bind);
  if (!socket && errno == EADDRINUSE) return nullptr;
  if (!socket || ::listen(socket.get(), SOMAXCONN) != 0) throw_errno("cannot listen on @" + name);
  return std::make_unique<Watched>(std::move(socket));
}

std::optional<uid_t> holder_of(const std::string& name) {
  return peer_user(open_named(name, ::connect));
}

Task<std::unique_ptr<Channel>> accept_own_user(Watched& listener) {
  while (true) {
    Fd socket = co_await accept_from(listener);
    if (peer_user(socket) == ::geteuid()) co_return std::make_unique<Channel>(std::move(socket));
  }
}

std::unique_ptr<Channel> connect_own_user(const std::string& name) {
  Fd socket = open_named(name, ::connect);
  if (peer_user(socket) != ::geteuid()) return nullptr;
  return std::make_unique<Channel>(std::move(socket));
}

}  // namespace clusterctl

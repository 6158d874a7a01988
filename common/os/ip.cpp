#include "common/os/ip.hpp"

#include <netdb.h>
#include <netinet/in.h>

#include <cstring>

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

socklen_t size_for(int family) {
  return family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

Endpoint end_of(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (query(socket, address, &size) != 0) throw_errno("cannot read a socket's address");
  return Endpoint(address);
}

}  // namespace

Endpoint::Endpoint(const sockaddr* address) {
  std::memcpy(&storage_, address, size_for(address->sa_family));
}

std::optional<Endpoint> Endpoint::parse(const std::string& ip, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(ip.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    return std::nullopt;
  }
  const Endpoint endpoint(found->ai_addr);
  ::freeaddrinfo(found);
  return endpoint;
}

Endpoint Endpoint::local_end_of(int socket) {
  return end_of(socket, ::getsockname);
}

Endpoint Endpoint::far_end_of(int socket) {
  return end_of(socket, ::getpeername);
}

std::string Endpoint::ip() const {
  char text[NI_MAXHOST] = {};
  ::getnameinfo(address(), size(), text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return text;
}

int Endpoint::port() const {
  // The port has the same place in both families.
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage_)->sin_port);
}

socklen_t Endpoint::size() const {
  return size_for(family());
}

Fd listen_tcp(const std::string& ip) {
  const auto endpoint = Endpoint::parse(ip, 0);
  if (!endpoint) throw Error(ip + " is not an IP address");
  Fd socket(::socket(endpoint->family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || ::bind(socket.get(), endpoint->address(), endpoint->size()) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen on " + ip);
  }
  return socket;
}

}  // namespace clusterctl

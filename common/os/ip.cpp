#include "common/os/ip.hpp"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/os/portable.hpp"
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

bool Endpoint::is_public() const {
  uint32_t number = 0;
  if (family() == AF_INET6) {
    const in6_addr& bytes = reinterpret_cast<const sockaddr_in6*>(&storage_)->sin6_addr;
    if (!IN6_IS_ADDR_V4MAPPED(&bytes)) {
      const bool is_unique_local = (bytes.s6_addr[0] & 0xFEU) == 0xFCU;
      return !is_unique_local && !IN6_IS_ADDR_LOOPBACK(&bytes) && !IN6_IS_ADDR_LINKLOCAL(&bytes);
    }
    std::memcpy(&number, &bytes.s6_addr[12], sizeof number);
  } else {
    number = reinterpret_cast<const sockaddr_in*>(&storage_)->sin_addr.s_addr;
  }
  // Private, carrier-grade NAT (which VPNs use), loopback and link-local.
  constexpr auto ranges = std::to_array<std::pair<uint32_t, uint32_t>>({{0x0A000000, 8},
                                                                        {0xAC100000, 12},
                                                                        {0xC0A80000, 16},
                                                                        {0x64400000, 10},
                                                                        {0x7F000000, 8},
                                                                        {0xA9FE0000, 16}});
  return std::ranges::none_of(ranges, [&](const auto& range) {
    return (ntohl(number) ^ range.first) >> (32 - range.second) == 0;
  });
}

int Endpoint::port() const {
  // The port has the same place in both families.
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage_)->sin_port);
}

socklen_t Endpoint::size() const {
  return size_for(family());
}

Fd listen_tcp(const std::string& ip, int port) {
  const auto endpoint = Endpoint::parse(ip, port);
  if (!endpoint) throw Error(ip + " is not an IP address");
  Fd socket = open_nonblocking_socket(endpoint->family());
  // Otherwise the port could not be had again for a minute after its last connection.
  const int on = 1;
  if (port != 0) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!socket || ::bind(socket.get(), endpoint->address(), endpoint->size()) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen on " + ip);
  }
  return socket;
}

int free_port() {
  return Endpoint::local_end_of(listen_tcp("0.0.0.0").get()).port();
}

}  // namespace clusterctl

// Numeric IP addresses. Nothing here looks a name up.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "common/os/fd.hpp"

namespace clusterctl {

class Endpoint {
public:
  // For an IPv4 or IPv6 address.
  explicit Endpoint(const sockaddr* address);
  // Nothing when `ip` is not numeric.
  static std::optional<Endpoint> parse(const std::string& ip, int port);
  static Endpoint local_end_of(int socket);
  static Endpoint far_end_of(int socket);

  std::string ip() const;
  int port() const;
  // Whether the internet routes it.
  bool is_public() const;
  int family() const { return storage_.ss_family; }
  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const;

private:
  sockaddr_storage storage_{};
};

// Without a `port`, on a free one. Throws Error.
Fd listen_tcp(const std::string& ip, int port = 0);
// One that is free now, for another program to listen on.
int free_port();

}  // namespace clusterctl

#pragma once

#include <functional>

#include "common/async/stream.hpp"
#include "common/os/ip.hpp"

namespace clusterctl {

class ConnectError : public Error {
public:
  explicit ConnectError(int code);
  // As in errno.
  int code() const { return code_; }

private:
  int code_;
};

// Waits as long as the kernel does, so callers set a limit. Throws ConnectError.
Task<std::unique_ptr<FdStream>> connect_tcp(Endpoint peer, std::optional<Endpoint> source = {});

// The next connection to a listening socket.
Task<Fd> accept_from(AsyncFd& listener);

// Has `serve` take each connection, side by side, until this is cancelled. A caller may hang up or
// be a stranger, so an Error ends only its own connection.
Task<> serve_connections(Fd listening_socket, std::function<Task<>(Fd)> serve);

}  // namespace clusterctl

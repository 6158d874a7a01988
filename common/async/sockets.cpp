#include "common/async/sockets.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <cstring>

#include "common/os/portable.hpp"

namespace clusterctl {
namespace {

// Our messages are small, and each one waits for its answer.
void send_without_delay(int socket) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

ConnectError::ConnectError(int code) : Error(std::strerror(code)), code_(code) {}

Task<std::unique_ptr<FdStream>> connect_tcp(Endpoint peer, std::optional<Endpoint> source) {
  Fd socket = open_nonblocking_socket(peer.family());
  if (!socket || (source && ::bind(socket.get(), source->address(), source->size()) != 0) ||
      (::connect(socket.get(), peer.address(), peer.size()) != 0 && errno != EINPROGRESS)) {
    throw ConnectError(errno);
  }
  send_without_delay(socket.get());
  auto stream = std::make_unique<FdStream>(std::move(socket));
  co_await stream->writable();
  int failure = 0;
  socklen_t size = sizeof failure;
  ::getsockopt(stream->fd(), SOL_SOCKET, SO_ERROR, &failure, &size);
  if (failure != 0) throw ConnectError(failure);
  co_return stream;
}

Task<Fd> accept_from(AsyncFd& listener) {
  co_await yield();
  while (true) {
    Fd socket = accept_socket(listener.fd());
    if (socket) {
      send_without_delay(socket.get());
      co_return socket;
    }
    if (errno == EAGAIN) {
      co_await listener.readable();
    } else {
      co_await sleep_for(50ms);  // Out of descriptors, most likely; some will close.
    }
  }
}

Task<> serve_connections(Fd listening_socket, std::function<Task<>(Fd)> serve) {
  AsyncFd listener(std::move(listening_socket));
  TaskGroup connections(TaskGroup::Failure::expected);
  while (true) {
    Fd socket = co_await accept_from(listener);
    connections.spawn(serve(std::move(socket)));
  }
}

}  // namespace clusterctl

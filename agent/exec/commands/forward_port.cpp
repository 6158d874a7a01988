#include "agent/exec/commands/forward_port.hpp"

#include "common/async/sockets.hpp"
#include "common/async/tunnel.hpp"

namespace clusterctl {
namespace {

constexpr Duration connect_limit = 10s;

// A server that listens on "localhost" may have either address.
Task<Tunnel::Socket> connect_to_loopback(int port) {
  std::optional<Error> first_failure;
  for (const char* address : {"127.0.0.1", "::1"}) {
    try {
      co_return co_await within(connect_limit, connect_tcp(Endpoint::parse(address, port).value()));
    } catch (const Error& error) {
      if (!first_failure) first_failure = error;
    }
  }
  throw Error(first_failure.value());
}

}  // namespace

Task<> forward_port(ForwardPort request, RpcStream& controller) {
  Tunnel tunnel(controller);
  tunnel.open = [port = request.port] { return connect_to_loopback(port); };
  controller.send(pack(Done{}));
  co_await tunnel.run();
}

}  // namespace clusterctl

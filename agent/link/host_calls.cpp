#include "agent/link/host_calls.hpp"

#include "agent/link/local_socket.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template struct Codec<AwaitHostEnd>;
template struct Codec<ChannelBytes>;
template struct Codec<FillChannels>;
template struct Codec<StreamChannel>;

std::unique_ptr<MessageStream> call_host(const std::string& socket_name) {
  auto shim = connect_own_user(socket_name);
  if (!shim) {
    throw Error("the runner cannot reach its shim",
                "a container must share the host's network and users, as rootless Docker's do not");
  }
  return shim;
}

}  // namespace clusterctl

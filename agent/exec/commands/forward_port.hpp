#pragma once

#include "common/async/rpc_stream.hpp"
#include "common/model/rank_requests.hpp"

namespace clusterctl {

// Connects the controller's connections to a port on this host's loopback, until it hangs up.
Task<> forward_port(ForwardPort request, RpcStream& controller);

}  // namespace clusterctl

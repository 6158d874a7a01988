#pragma once

#include "common/async/rpc_stream.hpp"
#include "common/model/transfer_requests.hpp"

namespace clusterctl {

// This host's part in `pull`.
Task<> send_files(SendFiles request, RpcStream& controller);

}  // namespace clusterctl

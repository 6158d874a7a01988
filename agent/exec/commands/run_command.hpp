#pragma once

#include "common/async/rpc_stream.hpp"
#include "common/model/session_requests.hpp"

namespace clusterctl {

// Cancelling it, its time limit and `EndCommand` each end every process that it started. What it
// leaves in the background when it ends by itself goes on, as it would under ssh.
Task<CommandEnded> run_command(RunCommand request, RpcStream& controller);

}  // namespace clusterctl

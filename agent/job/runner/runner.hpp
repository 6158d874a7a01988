#pragma once

#include "agent/job/runner/temp_dirs.hpp"
#include "common/async/message_stream.hpp"

namespace clusterctl {

// Reads a `StartRunner` from `starter`, connects to its shim, answers, and then owns every
// process of the job on this host until it ends. On a spare it waits to be needed.
Task<> keep_ranks(std::unique_ptr<MessageStream> starter, TempDirs temp_dirs);

}  // namespace clusterctl

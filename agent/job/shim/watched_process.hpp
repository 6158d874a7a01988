// A shim's link to its runner or its supervisor, which each say something every few seconds.
#pragma once

#include <sys/types.h>

#include "common/async/message_stream.hpp"

namespace clusterctl {

enum class ProcessEnd { exited, frozen, stalled };

// Passes on each frame until the process ends. One that is stopped for `host_timeout` is killed.
// One that is only silent is probably waiting for a disk, and gets far longer.
Task<ProcessEnd> watch_process(MessageStream& link, pid_t pid, Duration host_timeout,
                               std::function<void(Frame)> on_frame);

// Such as "was frozen for 30 s".
std::string describe_end(ProcessEnd end, Duration host_timeout);

}  // namespace clusterctl

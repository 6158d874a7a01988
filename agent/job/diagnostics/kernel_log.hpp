// What the NVIDIA driver logged while a job ran. Many hosts let only root or the group adm read it.
#pragma once

#include "agent/job/diagnostics/error_tail.hpp"
#include "common/async/loop.hpp"

namespace clusterctl {

// Nothing when it cannot be read.
Task<std::optional<std::string>> read_kernel_log();

// Its lines about Xids, oldest first. None when the log cannot be read.
Task<Strings> read_gpu_messages();

// Of the `lines` that are not among `earlier`, and that can have ended a program on these GPUs, the
// first that blames the host, or else the first. The event's `rank` is the GPU's place in
// `bus_ids`.
std::optional<KernelEvent> find_gpu_event(const Strings& lines, const Strings& earlier,
                                          const Strings& bus_ids, const Signatures& signatures);

}  // namespace clusterctl

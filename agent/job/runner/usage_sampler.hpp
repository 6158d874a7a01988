#pragma once

#include "agent/job/runner/local_ranks.hpp"

namespace clusterctl {

// Samples this host and the job's GPUs on it until it is cancelled, and stores that in `folder`.
Task<> sample_usage(const SlotContext& slot, std::string folder);

}  // namespace clusterctl

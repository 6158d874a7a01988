#pragma once

#include "common/model/job.hpp"

namespace clusterctl {

// Of the trainer's newest checkpoint on this host. Nothing for a job of `launch`.
std::optional<int64_t> age_of_checkpoint_ms(const Job& job);

}  // namespace clusterctl

#pragma once

#include <cstdint>

namespace clusterctl {

// Between SIGTERM and SIGKILL, which is the ranks' time to save a checkpoint. As on SageMaker.
inline constexpr int64_t default_grace_ms = 120'000;

}  // namespace clusterctl

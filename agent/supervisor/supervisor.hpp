#pragma once

#include "common/async/loop.hpp"

namespace clusterctl {

// Reads a `StartSupervisor` from `starter`, answers it, and drives that job to its end.
Task<> supervise_job(Fd starter);

}  // namespace clusterctl

#pragma once

#include "common/async/loop.hpp"

namespace clusterctl {

// Reads a `StartKeeper` from `starter`, joins that job's supervisor, answers, and then owns every
// process of the job on this host until it ends.
Task<> keep_ranks(Fd starter);

}  // namespace clusterctl

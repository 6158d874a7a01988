#pragma once

#include "agent/ranks/workplace.hpp"

namespace clusterctl {

// Reads a `StartKeeper` from `starter`, joins that job's supervisor, answers, and then owns every
// process of the job on this host until it ends. On a spare it waits to be needed.
Task<> keep_ranks(Fd starter, Scratch scratch);

}  // namespace clusterctl

#pragma once

#include "common/async/group.hpp"
#include "common/wire/frame.hpp"

namespace clusterctl {

// Answers a request that is one message, with one. What must go on afterwards joins `background`.
Task<Frame> handle_request(Frame request, TaskGroup& background);

}  // namespace clusterctl

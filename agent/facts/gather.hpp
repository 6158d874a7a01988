#pragma once

#include "common/async/loop.hpp"
#include "common/model/requests.hpp"

namespace clusterctl {

// Answers within the request's time limit, whatever hangs.
Task<HostFacts> gather_facts(GatherFacts request);

}  // namespace clusterctl

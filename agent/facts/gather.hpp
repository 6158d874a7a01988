#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Answers within the request's time limit, whatever hangs.
Task<HostFacts> gather_facts(GatherFacts request);

}  // namespace clusterctl

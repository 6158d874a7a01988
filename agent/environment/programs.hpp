#pragma once

#include "common/async/loop.hpp"
#include "common/model/requests.hpp"

namespace clusterctl {

// Activates the environment, and finds the trainer and its Open MPI there. Failures are facts too.
Task<EnvironmentFacts> inspect_environment(GatherFacts request);

}  // namespace clusterctl

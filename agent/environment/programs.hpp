#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Activates the environment, and finds the trainer and its Open MPI there. Failures are facts too.
Task<EnvironmentFacts> inspect_environment(GatherFacts request);

// The shared libraries that a program would load: each one's path, or nothing if it is missing.
Task<Variables> libraries_of(std::string program, Variables variables, Duration limit);

}  // namespace clusterctl

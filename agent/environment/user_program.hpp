#pragma once

#include "agent/environment/activate.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

// Looks for the program of `launch` as its ranks would.
Task<ProgramFacts> find_user_program(WantedProgram wanted, Environment environment, Duration limit);

}  // namespace clusterctl

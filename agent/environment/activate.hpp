#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Environment {
  std::string location;  // The folder or script; empty when none was asked for.
  Variables variables;
};

// Activates what --env names: conda:NAME, a conda or venv folder, a script, or nothing.
// Throws Error with the cause and the fix.
Task<Environment> activate(std::string name, Duration limit);

// Adds what --requirements has built: a whole environment, or packages for the Python of `base`.
Task<Environment> activate_bundle(std::string folder, Environment base, Duration limit);

}  // namespace clusterctl

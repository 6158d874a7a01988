#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

bool is_conda_environment(const std::string& folder);

// The path of conda, mamba or micromamba; empty when there is none.
Task<std::string> find_conda_tool();

// The folder of the environment called `name`. Throws when there is none.
Task<std::string> find_conda_environment(std::string name, Duration limit);

// Does what `conda activate` does, without the second that conda takes to start.
Task<Variables> activate_conda(std::string folder, Variables start, Duration limit);

}  // namespace clusterctl

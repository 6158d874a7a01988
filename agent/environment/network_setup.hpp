// What NCCL, CUDA and Open MPI would find in an environment. `root` is empty for this machine.
#pragma once

#include "common/model/facts.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The file names of the libraries in the loader's cache and in `folders`, each after a slash.
std::string loadable_libraries(const std::string& root, const Strings& folders);

// Fills in `settings` and `network_libraries`. The programs must have been found.
void read_network_setup(const std::string& root, Variables variables, EnvironmentFacts& facts);

}  // namespace clusterctl

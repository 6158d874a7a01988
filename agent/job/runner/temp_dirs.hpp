#pragma once

#include <string>

namespace clusterctl {

// Private folders that the shim removes, however the runner ends.
struct TempDirs {
  std::string files;
  std::string shared_memory;
  std::string service;  // The name of the host service's socket, if there is one.
};

}  // namespace clusterctl

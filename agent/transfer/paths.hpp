#pragma once

#include <string>

namespace clusterctl {

// A path that the user typed for this host. It is relative to the login user's home, under sudo
// too. So does one that their shell began with `controller_home`, if this host has no such folder.
std::string path_here(std::string path, const std::string& controller_home = {});

}  // namespace clusterctl

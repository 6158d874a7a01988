#pragma once

#include <string>

namespace clusterctl {

// The version to install, such as "3.12" or "3.11.7", for a requires-python that may be empty. The
// minor version of a .python-version comes first. Throws InputError if none fits.
std::string choose_python(const std::string& required, const std::string& pinned);

}  // namespace clusterctl

#pragma once

#include <string>

#include "common/async/loop.hpp"

namespace clusterctl {

// Makes the file `marker`, which says that `folder` is whole, once the disk has all of it. Throws
// Error.
Task<> mark_complete(std::string folder, std::string marker, std::string text = {});

}  // namespace clusterctl

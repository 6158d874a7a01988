#pragma once

#include "common/async/task.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The files and links below `folder` that git tracks or would add, as sorted relative paths. It
// need not be a repository. Throws InputError.
Task<Strings> list_unignored(std::string folder);

}  // namespace clusterctl

// The user's cache on the controller's machine.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// A folder of that relative name in it, which it makes. Throws Error.
std::string cache_folder(const std::string& name);

// The parent for a TemporaryFolder in that folder. Nothing else ever empties a cache, so this
// removes what killed commands left there.
Strings scratch_in_cache(const std::string& name);

}  // namespace clusterctl

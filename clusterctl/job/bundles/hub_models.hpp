// Models of the Hugging Face Hub, through its own client.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/bundle_requests.hpp"

namespace clusterctl {

// Throws InputError unless it is "[OWNER/]MODEL[@REVISION]".
void check_model_name(const std::string& name);

// A bundle that is laid out as the Hub's cache. Nothing if a model would have to be downloaded and
// `only_looks`. Throws Error.
Task<std::optional<Bundle>> build_model_bundle(Strings names, bool refresh, bool only_looks);

}  // namespace clusterctl

// Weights from the Hugging Face Hub, through the user's curl, which knows their proxies.
#pragma once

#include <string>
#include <string_view>

#include "common/async/task.hpp"

namespace clusterctl {

inline constexpr std::string_view hub_prefix = "hf:";

// The cached file for "hf:OWNER/MODEL[@REVISION]", downloaded first if it is not there.
// `announce` is called before a download. Throws InputError for a model that does not exist.
Task<std::string> fetch_from_hub(std::string name, void (*announce)(const std::string&));

}  // namespace clusterctl

// The files that `check` reads. All throws InputError.
#pragma once

#include "clusterctl/health/rules/history.hpp"
#include "common/model/facts_requests.hpp"

namespace clusterctl {

std::vector<CheckScript> read_check_scripts(const Strings& paths);

SavedCheck read_saved_check(const std::string& path);
std::string saved_check_text(const SavedCheck& check);

}  // namespace clusterctl

// The runtimes that `bootstrap` installs, side by side: ~/.clusterctl/runtime/ID.
#pragma once

#include "common/async/task.hpp"
#include "common/model/step_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The folders of those that are whole, the newest first.
Strings complete_runtimes();

RuntimePlace locate_runtime(const std::string& id);
Task<> mark_runtime_complete(std::string folder);

// Returns the bytes that it freed.
int64_t remove_runtimes_except(Strings ids);

}  // namespace clusterctl

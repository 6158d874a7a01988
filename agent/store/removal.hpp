#pragma once

#include "common/model/file_requests.hpp"

namespace clusterctl {

Freed remove_jobs(const RemoveJobs& request);

// Nothing can be removed from a folder that is read-only. Returns the size of all below it.
int64_t open_up(const std::string& folder);
// Returns the bytes that it freed. Throws Error.
int64_t remove_tree(const std::string& folder);

}  // namespace clusterctl

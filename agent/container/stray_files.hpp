// Inside a container: keeping what a program writes outside the folders that it was given.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// Makes the ranks' home, a folder of the job's with links to all that the container's home holds.
std::string make_job_home(const std::string& job_id);

// Copies to the job's set-aside/ what was written since then and would go with the container, but
// for the system's folders and caches. Returns a line for the log, if there was any.
std::string keep_stray_files(const std::string& job_id, int attempt,
                             const std::string& image_folder, int64_t since_us);

}  // namespace clusterctl

#pragma once

#include "common/model/job.hpp"
#include "common/model/log_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Whole lines from each cursor on. Leaves `growing` to the caller.
LogChunks read_logs(const ReadLogs& request);

// Empty when the file cannot be read.
std::string read_last_lines(const std::string& path, int64_t count);

// Among the logs of that host's ranks in `folder`.
std::optional<LastOutput> find_last_output(const std::string& folder, const JobHost& host);

}  // namespace clusterctl

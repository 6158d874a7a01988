#pragma once

#include "common/model/requests.hpp"

namespace clusterctl {

// Whole lines from each cursor on. Leaves `growing` to the caller.
LogChunks read_logs(const ReadLogs& request);

// Empty when the file cannot be read.
std::string read_last_lines(const std::string& path, int64_t count);

}  // namespace clusterctl

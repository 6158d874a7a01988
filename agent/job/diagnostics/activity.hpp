#pragma once

#include <sys/types.h>

#include "agent/job/diagnostics/processes.hpp"
#include "common/model/progress_record.hpp"
#include "common/model/stacks.hpp"

namespace clusterctl {

// What the main thread of a process is doing. Of a script that waits for a child, the child's.
Activity activity_of(pid_t process, const ProcessTree& tree);

// Nothing unless the trainer has written that progress file.
std::optional<ProgressRecord> read_progress_record(const std::string& path);

}  // namespace clusterctl

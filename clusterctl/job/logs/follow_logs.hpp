#pragma once

#include "clusterctl/job/logs/log_lines.hpp"
#include "clusterctl/job/logs/sources.hpp"
#include "clusterctl/job/state/view.hpp"

namespace clusterctl {

// Prints a job's logs as `request` asks. If it follows them, it goes on across restarts. False when
// some lines could not be read.
Task<bool> show_job_logs(Fleet& fleet, JobView job, TailRequest request, SourceFilter filter,
                         const Console& console, LineStyle style);

}  // namespace clusterctl

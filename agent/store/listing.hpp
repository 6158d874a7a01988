#pragma once

#include "common/model/requests.hpp"

namespace clusterctl {

// The records that this host wrote of each job's last attempt, the one started last first. For a
// job that it sees only through a shared home, one other host's.
JobList list_jobs(const ListJobs& request);

// Whether that supervisor or keeper still runs on this host.
bool is_alive(const std::string& run, int index);

// The newest line of a metrics file, with the median speed of the recent warm lines.
std::optional<Progress> digest_metrics(std::string_view lines);

}  // namespace clusterctl

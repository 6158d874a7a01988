#pragma once

#include "common/model/file_requests.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// The records that this host wrote of each job's last attempt, the one started last first. For a
// job that it sees only through a shared home, one other host's.
JobList list_jobs(const ListJobs& request);

// The hash of the --workdir in the earliest of that job's records here, or nothing.
std::string first_snapshot_of(const std::string& job_id);

void note_later_attempt(const NoteLaterAttempt& request);
// Whether it was told of one, or takes part in it.
bool has_heard_of_later_attempt(const std::string& run);

// Whether that supervisor or runner still runs on this host.
bool is_alive(const std::string& run, int index);

// The newest line of a metrics file, with the median speed of the recent warm lines.
std::optional<Progress> digest_metrics(std::string_view lines);

}  // namespace clusterctl

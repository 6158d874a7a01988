// Where a job's files are:
//
//   ~/.clusterctl/jobs/ID/supervisor.HOSTNAME/record.json
//   ~/.clusterctl/jobs/ID/host-N.HOSTNAME/{record.json, rank-R.log, launcher.log, metrics.jsonl}
//
// Each folder has one writer, so homes may be shared. /var/tmp/clusterctl-UID serves where the
// home cannot be written.
#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The "jobs" folders that exist.
Strings job_stores();

// Makes the folder for this host's supervisor or keeper.
std::string make_writer_folder(const std::string& job_id, int index);
// Empty when this host cannot see it.
std::string find_writer_folder(const std::string& job_id, int index);
// Whether a folder of that name was made on this host.
bool written_here(std::string_view folder_name);

std::string record_path(const std::string& folder);
std::string log_path(const std::string& folder, int rank);
std::string metrics_path(const std::string& folder);

void write_record(const std::string& folder, const JobRecord& record);
// For updates, which must not end a job when the disk is full.
bool try_write_record(const std::string& folder, const JobRecord& record);

}  // namespace clusterctl

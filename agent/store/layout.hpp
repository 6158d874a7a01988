// Where a job's files are:
//
//   ~/.clusterctl/jobs/ID/attempt-A/supervisor.HOSTNAME/record.json
//   ~/.clusterctl/jobs/ID/attempt-A/host-N.HOSTNAME/{record.json, metrics.jsonl, *.log}
//   ~/.clusterctl/jobs/ID/...    what the job's program keeps across attempts
//
// Each folder has one writer, so homes may be shared. /var/tmp/clusterctl-UID serves where the
// home cannot be written.
#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The "jobs" folders that exist.
Strings job_stores();

// Makes a folder of that relative name beside "jobs", and returns its path.
std::string make_store_folder(const std::string& name);

// The attempts that have a folder in that job's folder, in rising order.
std::vector<int> attempts_in(const std::string& job_folder);

// Makes the folder for this host's supervisor or keeper. Refuses an attempt that is not the newest.
std::string make_writer_folder(const Job& job, int index);
std::string job_folder_of(const std::string& writer_folder);
// Empty when this host cannot see it.
std::string find_writer_folder(const std::string& run, int index);
// Whether a folder of that name was made on this host.
bool written_here(std::string_view folder_name);

std::string record_path(const std::string& folder);
std::string log_path(const std::string& folder, int rank);
std::string metrics_path(const std::string& folder);

void write_record(const std::string& folder, const JobRecord& record);
// For updates, which must not end a job when the disk is full.
bool try_write_record(const std::string& folder, const JobRecord& record);

}  // namespace clusterctl

// What the records on several hosts say about one job, taken together.
#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Sighting {
  size_t host = 0;  // The place in the fleet of the host that reported it.
  std::string host_name;
  RecordView view;
};

struct JobView {
  Job job;  // Has only an id when every record is damaged.
  JobStatus status;
  std::optional<Progress> progress;
  int64_t started_us = 0;  // As nearly as damaged records still tell.
  bool has_processes = false;
  bool confirmed = false;  // One of its own hosts answered, so `status` is more than hearsay.
  // For each of `job.hosts`, its place in the fleet, if it is there.
  std::vector<std::optional<size_t>> places;
  std::vector<RankEnd> rank_ends;
  Strings damage;
};

// Whether a host's word for an id has the form of ours, and so can name a folder.
bool is_job_id(std::string_view text);

// Each job's last attempt, the newest first. `host_names` are the fleet's.
std::vector<JobView> view_jobs(const std::vector<Sighting>& sightings, const Strings& host_names);

}  // namespace clusterctl

// Which files a `tail` reads.
#pragma once

#include "clusterctl/job/logs/tail.hpp"
#include "common/model/job.hpp"

namespace clusterctl {

struct SourceFilter {
  std::vector<int> ranks;  // Either may be empty, for all.
  Strings host_lists;
  std::map<std::string, Strings> groups;  // Their hosts, by "@NAME".
};

// `places` has the place in the fleet of each of the job's hosts; those without one are left out.
// Throws InputError when the filter names something that the job does not have.
std::vector<TailHost> job_sources(const Job& job, const std::vector<std::optional<size_t>>& places,
                                  const SourceFilter& filter);

std::vector<TailHost> file_sources(const Fleet& fleet, const SourceFilter& filter);

}  // namespace clusterctl

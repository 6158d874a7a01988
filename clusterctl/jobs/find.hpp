// Finding jobs by asking the fleet. Nothing is kept on this machine.
#pragma once

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/jobs/view.hpp"

namespace clusterctl {

struct SilentHost {
  std::string name;
  std::string why;
  std::string fix;
};

struct JobSearch {
  std::vector<JobView> jobs;  // Newest first.
  std::vector<SilentHost> silent;
};

// Waits for every host. `most` of 0 lists all.
Task<JobSearch> list_jobs(Fleet& fleet, int most);

// The newest job with that id or name, or the newest of all for an empty one. Once it is found, a
// host that lags far behind the others is not waited for. Throws Error when there is no such job.
Task<JobSearch> find_job(Fleet& fleet, std::string id_or_name);

// Asks only the hosts at `places` about one job. `jobs` is empty when none of them knows it.
Task<JobSearch> ask_about(Fleet& fleet, std::string id, std::vector<size_t> places);

}  // namespace clusterctl

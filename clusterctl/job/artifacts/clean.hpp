#pragma once

#include "clusterctl/job/state/find.hpp"

namespace clusterctl {

struct KeptJob {
  std::string id;
  std::string why;
};

struct Cleaning {
  Strings to_remove;
  Strings unfetched;  // Old enough, but they have results that exist nowhere else.
  std::vector<KeptJob> kept;
  int64_t freed_bytes = 0;
  std::vector<SilentHost> failures;
};

enum class Removal { of_jobs, of_disks };

// Sorts the jobs of `search` by whether they ended at least so long ago, and may go.
Task<Cleaning> plan_cleaning(Fleet& fleet, const JobSearch& search, int64_t min_idle_us,
                             Removal removal);

// Removes `to_remove` from every host that answered the search.
Task<> remove_jobs(Fleet& fleet, const JobSearch& search, Cleaning& cleaning);

}  // namespace clusterctl

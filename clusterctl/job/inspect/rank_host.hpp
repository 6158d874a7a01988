#pragma once

#include "clusterctl/job/state/view.hpp"

namespace clusterctl {

struct RankHost {
  int index = 0;     // In the job.
  size_t place = 0;  // In the fleet.
};

// Throws Error unless the job has that rank, and its host is among the hosts.
RankHost find_rank_host(const JobView& job, int rank);

}  // namespace clusterctl

// What a job's next attempt asks for, and where it starts from.
#pragma once

#include "clusterctl/plan/placement.hpp"
#include "clusterctl/results/holdings.hpp"

namespace clusterctl {

// The earlier attempt's request, with the count of ranks and --clear-log from `changes`. Throws
// InputError for a job that cannot be resumed.
TrainRequest request_to_resume(const JobView& earlier, const TrainRequest& changes);

std::vector<SilentHost> silent_among(const Reports& reports);

struct StartingPoint {
  bool has_checkpoint = false;
  Choice choice;
};

// Throws Error if the attempt would start further back than it need, without being told to.
StartingPoint starting_point(const Fleet& fleet, const Job& earlier, const Holdings& holdings,
                             const Placement& placement, const TrainRequest& request);

}  // namespace clusterctl

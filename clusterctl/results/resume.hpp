// What a job's next attempt asks for, and where it starts from.
#pragma once

#include "clusterctl/plan/placement.hpp"
#include "clusterctl/results/holdings.hpp"

namespace clusterctl {

// The earlier attempt's request, with the count of ranks and --clear-log from `changes`. Throws
// InputError for a job that cannot be resumed.
JobRequest request_to_resume(const JobView& earlier, const JobRequest& changes);

std::vector<SilentHost> silent_among(const Reports& reports);

// The fleet's hosts that answered, those of the earlier attempt first.
std::vector<size_t> answering_hosts(const Reports& reports, const JobView& earlier);

struct StartingPoint {
  bool has_checkpoint = false;
  Choice choice;
};

// The user's program finds its own checkpoint, so this only says where its files are.
StartingPoint outputs_starting_point(const Job& earlier, const Placement& placement);

// Throws Error if the attempt would start further back than it need, without being told to.
StartingPoint starting_point(const Fleet& fleet, const Job& earlier, const Holdings& holdings,
                             const Placement& placement, const JobRequest& request);

}  // namespace clusterctl

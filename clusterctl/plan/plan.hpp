#pragma once

#include "clusterctl/plan/network.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

struct PlannedHost {
  size_t host = 0;  // Its place in the fleet.
  JobHost ranks;
  HostSpec spec;
  std::vector<int> gpu_indices;
  int threads = 0;
};

// Everything that starting a job takes, and why.
struct Plan {
  std::vector<PlannedHost> hosts;
  int ranks = 0;
  bool on_gpus = false;
  std::optional<int> batch_size;  // None when the trainer is to find the largest.
  bool larc = false;
  Strings command;           // Each rank's.
  Strings mpirun_arguments;  // Ends with `command`.
  std::string mpi_hostfile;
  TrainRequest request;  // With every choice filled in.
  std::vector<Choice> choices;
  Reports reports;  // Of the hosts that it uses.

  // The exact line that the first host runs.
  Strings mpirun_line() const;
  // The variables that have the same value on every host.
  Variables common_variables() const;
};

// Adds the findings that concern only this job: its hosts against each other, and its trainer.
void check_placement(Placement& placement);

// The hosts that keep the job from starting. A mere plan is still made for hosts that only lack the
// trainer or Open MPI.
Strings unfit_hosts(const Placement& placement, bool only_planning);

Plan make_plan(const Placement& placement, const Network& network, const TrainRequest& request);

}  // namespace clusterctl

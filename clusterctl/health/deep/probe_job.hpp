// The trainer's probe runs as a short job, which holds its GPUs and leaves no record.
#pragma once

#include <map>

#include "clusterctl/job/plan/placement.hpp"
#include "clusterctl/job/state/start.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

struct ProbeOutput {
  std::vector<std::map<std::string, int64_t>> ranks;  // What each told, by name.
  std::string network;                                // As NCCL's log names them.
  std::string paths;
};

void read_probe_line(std::string_view line, size_t rank, ProbeOutput& output);

// A probe whose caller is cancelled runs on here, since a job outlives the controller unless it is
// stopped.
class Probes {
public:
  // Takes the environment and the interfaces from `request`.
  Probes(Fleet& fleet, JobRequest request, std::vector<Signature> signatures);

  // Throws Error with the cause.
  Task<ProbeOutput> run(Placement placement, int64_t test_mib);
  // Stops and removes those that run. False if some host took too long.
  Task<bool> cancel();

private:
  struct Probe;
  Task<> run_to_completion(std::shared_ptr<Probe> probe);
  Task<> run_and_read(Probe& probe);
  Task<> give_up_waiting();

  Fleet& fleet_;
  JobRequest request_;
  LaunchSecrets launch_secrets_;
  bool is_cancelled_ = false;
  Event cancelled_;
  TaskGroup running_;
};

}  // namespace clusterctl

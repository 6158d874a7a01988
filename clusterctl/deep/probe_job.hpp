// The trainer's probe runs as a short job, which holds its GPUs and leaves no record.
#pragma once

#include <map>

#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/jobs/start.hpp"
#include "clusterctl/plan/placement.hpp"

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
  Task<bool> call_off();

private:
  struct Probe;
  Task<> see_through(std::shared_ptr<Probe> probe);
  Task<> run_and_read(Probe& probe);
  Task<> lose_patience();

  Fleet& fleet_;
  JobRequest request_;
  Briefing briefing_;
  bool is_called_off_ = false;
  Event called_off_;
  TaskGroup running_;
};

}  // namespace clusterctl

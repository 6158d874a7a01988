#pragma once

#include "clusterctl/deep/measures.hpp"
#include "clusterctl/fleet/fleet.hpp"

namespace clusterctl {

struct DeepOrder {
  bool tcp = true;
  bool devices = true;
  bool between = true;
  bool between_cpus = false;  // MPI would only measure TCP again, more slowly.
  bool all_pairs = false;
  JobRequest request;  // Its environment, interfaces and variables.
  std::vector<Signature> signatures;
  std::function<void(const std::string&)> on_progress;
};

// Measures the hosts that answered, and adds the findings to their reports. Nothing if the user
// ended it.
Task<std::optional<Measures>> measure_fleet(Fleet& fleet, Reports& reports, DeepOrder order);

}  // namespace clusterctl

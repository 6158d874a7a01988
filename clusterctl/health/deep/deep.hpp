#pragma once

#include "clusterctl/health/deep/measures.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/signature.hpp"

namespace clusterctl {

// What the probes' jobs run with.
struct ProbeSettings {
  std::string environment;
  Strings interfaces;
  Variables variables;
  Strings secret_names;
};

struct DeepSpec {
  bool tcp = true;
  bool devices = true;
  bool between = true;
  bool between_cpus = false;  // MPI would only measure TCP again, more slowly.
  bool all_pairs = false;
  ProbeSettings probes;
  std::vector<Signature> signatures;
  std::function<void(const std::string&)> on_progress;
};

// Measures the hosts that answered, and adds the findings to their reports. Nothing if the user
// ended it.
Task<std::optional<Measures>> measure_fleet(Fleet& fleet, Reports& reports, DeepSpec spec);

}  // namespace clusterctl

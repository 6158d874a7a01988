#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/facts_requests.hpp"

namespace clusterctl {

struct GatherSpec {
  std::string environment;
  std::optional<WantedProgram> program;  // Without one, the trainer is looked for.
  std::vector<CheckScript> scripts;
  std::optional<ContainerRequest> container;
  std::optional<std::string> library_path;
  std::string python_bundle;
  Sudo sudo;
  bool stays_connected = false;
};

// Asks every host for its facts, and checks each on its own. One report for each host, in order.
Task<Reports> gather_reports(Fleet& fleet, GatherSpec spec);

}  // namespace clusterctl

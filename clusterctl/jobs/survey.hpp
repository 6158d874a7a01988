#pragma once

#include "clusterctl/findings/report.hpp"
#include "clusterctl/fleet/fleet.hpp"

namespace clusterctl {

enum class Afterwards { hang_up, stay_connected };

// Asks every host for its facts, and checks each on its own. One report for each host, in order.
// Without a program, the trainer is looked for.
Task<Reports> survey(Fleet& fleet, std::string environment, std::optional<WantedProgram> program,
                     Afterwards afterwards);

}  // namespace clusterctl

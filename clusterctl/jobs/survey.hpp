#pragma once

#include "clusterctl/findings/report.hpp"
#include "clusterctl/fleet/fleet.hpp"

namespace clusterctl {

enum class Afterwards { hang_up, stay_connected };

// Asks every host for its facts, and checks each on its own. One report for each host, in order.
Task<Reports> survey(Fleet& fleet, std::string environment, Afterwards afterwards);

}  // namespace clusterctl

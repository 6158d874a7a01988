#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

// Each finding once, with the hosts that have it; failures first.
std::vector<std::pair<Finding, std::string>> fold_findings(const Reports& reports);
void show_findings(const Console& console, const Reports& reports);

Colour colour_of(Severity severity);

}  // namespace clusterctl

#pragma once

#include "clusterctl/findings/report.hpp"
#include "clusterctl/render/terminal.hpp"

namespace clusterctl {

// One row for hosts that are alike, then the findings and a count.
void show_check(const Reports& reports, bool with_details);

// Each finding once, with the hosts that have it; failures first.
void show_findings(const Console& console, const Reports& reports);

}  // namespace clusterctl

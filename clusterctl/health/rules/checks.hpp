// Facts to findings. Each check adds to the reports that it is given, and is a row of checks.def.
#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// What each host's own facts show.
void check_each_host(Reports& reports);
// What shows only beside the other hosts in `reports`.
void check_against_peers(Reports& reports);
Strings ignorable_checks();

#define CLUSTERCTL_CHECK(name, ids) void check_##name(HostReport& report);
#define CLUSTERCTL_COMPARISON(name, ids) void compare_##name(Reports& reports);
#define CLUSTERCTL_FINDINGS(ids)
#include "clusterctl/health/rules/checks.def"

// False when the image is missing, and so nothing is known of what it holds.
bool check_image(HostReport& report);
Strings peer_checks();

// Where no host has the trainer, nobody uses it, and what only it needs is no cause for a warning.
void excuse_unused_trainer(Reports& reports);

}  // namespace clusterctl

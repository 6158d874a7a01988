// Facts to findings. Each function adds to the reports that it is given, and has a file of its own.
#pragma once

#include "clusterctl/findings/report.hpp"

namespace clusterctl {

// What each host's own facts show.
void check_each_host(Reports& reports);
// What shows only beside the other hosts in `reports`.
void check_against_peers(Reports& reports);

void check_gpus(HostReport& report);
void check_environment(HostReport& report);
void check_program(HostReport& report);
void check_logind(HostReport& report);

void compare_gpus(Reports& reports);
void compare_mpi(Reports& reports);
void compare_mtus(Reports& reports);

}  // namespace clusterctl

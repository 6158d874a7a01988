#include "clusterctl/findings/checks.hpp"

namespace clusterctl {

void check_each_host(Reports& reports) {
  for (auto& report : reports) {
    if (!report.facts) continue;
    check_gpus(report);
    check_environment(report);
    check_program(report);
    check_logind(report);
  }
}

void check_against_peers(Reports& reports) {
  compare_gpus(reports);
  compare_mpi(reports);
  compare_mtus(reports);
}

}  // namespace clusterctl

#include "clusterctl/health/rules/checks.hpp"

#include "common/model/kernel_errors.hpp"

namespace clusterctl {

void check_each_host(Reports& reports) {
  for (auto& report : reports) {
    if (!report.facts) continue;
#define CLUSTERCTL_CHECK(name, ids) check_##name(report);
#define CLUSTERCTL_COMPARISON(name, ids)
#define CLUSTERCTL_FINDINGS(ids)
#include "clusterctl/health/rules/checks.def"
  }
}

void check_against_peers(Reports& reports) {
#define CLUSTERCTL_CHECK(name, ids)
#define CLUSTERCTL_COMPARISON(name, ids) compare_##name(reports);
#define CLUSTERCTL_FINDINGS(ids)
#include "clusterctl/health/rules/checks.def"
}

Strings ignorable_checks() {
  Strings lists = peer_checks();
#define CLUSTERCTL_CHECK(name, ids) lists.emplace_back(ids);
#define CLUSTERCTL_COMPARISON(name, ids) lists.emplace_back(ids);
#define CLUSTERCTL_FINDINGS(ids) lists.emplace_back(ids);
#include "clusterctl/health/rules/checks.def"
  for (const KernelError& problem : kernel_errors) lists.emplace_back(problem.check);
  return words(join(lists, " "));
}

}  // namespace clusterctl

#include <map>

#include "clusterctl/health/rules/addresses.hpp"
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

void compare_mtus(Reports& reports) {
  const auto attachments = attachments_of(reports);
  std::map<std::string, std::vector<Reading>> by_subnet;
  for (size_t i = 0; i < reports.size(); ++i) {
    for (const auto& one : attachments[i]) {
      if (!one.overlay) by_subnet[one.subnet].push_back({&reports[i], std::to_string(one.mtu)});
    }
  }
  for (const auto& [subnet, readings] : by_subnet) {
    for (const auto& outlier : outliers_of(readings)) {
      outlier.host->findings.push_back(
          {"network.mtu", Severity::warn,
           format_text("its MTU on {} is {}, against {} on {}", subnet, outlier.value,
                       outlier.usual, counted(outlier.usual_hosts, "other host")),
           "set one MTU on that network: ip link set INTERFACE mtu " + outlier.usual});
    }
  }
}

}  // namespace clusterctl

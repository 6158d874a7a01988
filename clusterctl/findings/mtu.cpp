#include <map>

#include "clusterctl/findings/addresses.hpp"
#include "clusterctl/findings/checks.hpp"
#include "clusterctl/findings/odd_one_out.hpp"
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
    for (const auto& odd : odd_ones_out(readings)) {
      odd.host->findings.push_back(
          {"network.mtu", Severity::warn,
           compose("its MTU on {} is {}, against {} on {}", subnet, odd.value, odd.usual,
                   counted(odd.usual_hosts, "other host")),
           "set one MTU on that network: ip link set INTERFACE mtu " + odd.usual});
    }
  }
}

}  // namespace clusterctl

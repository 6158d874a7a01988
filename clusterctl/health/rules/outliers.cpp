#include "clusterctl/health/rules/outliers.hpp"

#include <algorithm>
#include <map>

namespace clusterctl {

std::vector<Outlier> outliers_of(const std::vector<Reading>& readings) {
  std::map<std::string, int> counts;
  for (const auto& reading : readings) ++counts[reading.value];
  if (counts.size() < 2) return {};
  const std::string usual = std::ranges::max_element(readings, {}, [&](const Reading& reading) {
                              return counts[reading.value];
                            })->value;
  const int usual_hosts = counts[usual];
  std::vector<Outlier> outliers;
  for (const auto& [host, value] : readings) {
    if (value == usual) continue;
    outliers.push_back({host, value, usual, usual_hosts, usual_hosts > std::ssize(readings) / 2});
  }
  return outliers;
}

}  // namespace clusterctl

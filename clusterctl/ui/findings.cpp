#include "clusterctl/ui/findings.hpp"

#include <algorithm>
#include <tuple>

#include "clusterctl/ui/groups.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {

std::vector<std::pair<Finding, std::string>> fold_findings(const Reports& reports) {
  HostGroups<std::tuple<std::string, Severity, std::string, std::string>> groups;
  for (const HostReport& report : reports) {
    for (const Finding& one : report.findings)
      groups.add({one.check, one.severity, one.message, one.fix}, report.name);
  }
  std::vector<std::pair<Finding, std::string>> folded;
  for (const auto& group : groups)
    folded.emplace_back(std::make_from_tuple<Finding>(*group.key), group.names());
  std::ranges::stable_sort(folded, std::greater<>(),
                           [](const auto& entry) { return entry.first.severity; });
  return folded;
}

void show_findings(const Console& console, const Reports& reports) {
  constexpr size_t indent = 6;
  for (const auto& [finding, hosts] : fold_findings(reports)) {
    show_wrapped(console,
                 {{std::string(name_of(finding.severity)), colour_of(finding.severity)},
                  {"  " + hosts, Colour::bold},
                  {": " + finding.message},
                  {" [" + finding.check + "]", Colour::dim}},
                 indent);
    if (!finding.fix.empty()) show_wrapped(console, {{"      fix: " + finding.fix}}, indent + 5);
  }
}

Colour colour_of(Severity severity) {
  return severity == Severity::fail   ? Colour::red
         : severity == Severity::warn ? Colour::yellow
                                      : Colour::dim;
}

}  // namespace clusterctl

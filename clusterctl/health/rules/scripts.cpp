// The user's own checks.
#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

void check_scripts(HostReport& report) {
  for (const auto& [name, ending, output] : report.facts->health.scripts) {
    Finding finding{"script." + name, Severity::fail, "",
                    "run it there with clusterctl run --script"};
    std::string last;
    for (const auto& line : split(output, '\n')) {
      const std::string rest = last_line(line.substr(line.find(':') + 1));
      if (line.starts_with("fix:")) {
        finding.fix = rest;
      } else if (line.starts_with("warn:") || line.starts_with("skip:")) {
        finding.severity = line[0] == 'w' ? Severity::warn : Severity::skipped;
        finding.message = name + ": " + rest;
      } else if (!trim(line).empty()) {
        last = last_line(line);
      }
    }
    if (finding.message.empty() && !ending.empty()) {
      finding.message = format_text("{} {}{}", name, ending, last.empty() ? "" : ": " + last);
    }
    if (!finding.message.empty()) report.findings.push_back(std::move(finding));
  }
}

}  // namespace clusterctl

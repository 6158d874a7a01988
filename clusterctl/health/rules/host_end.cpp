#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

void check_host_end(HostReport& report) {
  const HostEnd& end = report.facts->end;
  if (!end.problem.empty()) {
    report.findings.push_back({"host.end_unknown", Severity::warn, end.problem,
                               "correct that, or its jobs are not stopped in time to save"});
  }
  if (!end.left_s || std::chrono::seconds(*end.left_s) > stop_before_end) return;
  report.findings.push_back(
      {"host.ending", Severity::warn,
       format_text("it reaches its end time within {} minutes", stop_before_end.count()),
       "fetch what it has, and provision new hosts", true});
}

}  // namespace clusterctl

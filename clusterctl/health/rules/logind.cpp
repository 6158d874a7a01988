#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

void check_logind(HostReport& report) {
  const LogindFacts& logind = report.facts->logind;
  if (!logind.kills_processes || logind.allows_lingering) return;
  report.findings.push_back(
      {"logind.kills_jobs", Severity::warn,
       format_text(
           "systemd-logind would kill a job as soon as clusterctl disconnects, and {} may not "
           "turn on lingering",
           report.facts->user),
       format_text("run sudo loginctl enable-linger {} there", report.facts->user), true});
}

}  // namespace clusterctl

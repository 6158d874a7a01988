#include "clusterctl/findings/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Lingering does not help here: logind still ends the session that the job was started from.
void check_logind(HostReport& report) {
  if (!report.facts->logind.kills_processes) return;
  report.findings.push_back(
      {"logind.kills_jobs", Severity::warn,
       "systemd-logind would kill a job as soon as clusterctl disconnects",
       compose("add {} to KillExcludeUsers= in /etc/systemd/logind.conf there, and restart "
               "systemd-logind",
               report.facts->user),
       true});
}

}  // namespace clusterctl

#include <algorithm>

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/findings/checks.hpp"
#include "clusterctl/jobs/survey.hpp"
#include "clusterctl/render/hosts.hpp"
#include "clusterctl/render/json.hpp"

namespace clusterctl {

Task<int> run_check(Fleet& fleet, const Flags& flags) {
  Reports reports = co_await survey(fleet, flags.environment, std::nullopt, Afterwards::hang_up);
  check_against_peers(reports);
  if (flags.json) {
    Console::results().write(check_json(reports));
  } else {
    show_check(reports, flags.details);
  }
  const bool healthy = std::ranges::all_of(
      reports, [](const HostReport& report) { return report.status() <= HostStatus::warn; });
  co_return healthy ? exit_success : exit_failure;
}

}  // namespace clusterctl

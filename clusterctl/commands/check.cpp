#include <algorithm>

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/config/check_files.hpp"
#include "clusterctl/config/signatures.hpp"
#include "clusterctl/deep/deep.hpp"
#include "clusterctl/findings/checks.hpp"
#include "clusterctl/findings/rules.hpp"
#include "clusterctl/inventory/hostfile.hpp"
#include "clusterctl/jobs/survey.hpp"
#include "clusterctl/render/check_result.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Up to this, a page's heat map is worth filling.
constexpr size_t most_hosts_for_all_pairs = 16;

DeepOrder deep_order(const Fleet& fleet, const Flags& flags) {
  const CheckFlags& check = flags.check;
  const auto wants = [&](const char* part) {
    return check.parts.empty() || contains(check.parts, part);
  };
  return {.tcp = wants("tcp"),
          .devices = wants("devices"),
          .between = wants("allreduce"),
          .between_cpus = contains(check.parts, "allreduce"),
          .all_pairs =
              check.all_pairs || (!check.html.empty() && fleet.size() <= most_hosts_for_all_pairs),
          .request = flags.request,
          .signatures = load_signatures({}),
          .on_progress = show_passing_line};
}

void write_files(const Fleet& fleet, const CheckResult& result, const CheckFlags& check) {
  if (!check.save.empty())
    write_result(check.save, saved_check_text(summarise(result.reports, result.time_us)));
  if (!check.html.empty()) write_result(check.html, check_html(result));
  if (check.healthy_hostfile.empty()) return;
  std::string lines;
  for (size_t i = 0; i < fleet.size(); ++i) {
    if (result.passes(result.reports[i])) lines += hostfile_line(fleet.host(i)) + "\n";
  }
  write_result(check.healthy_hostfile, lines);
}

}  // namespace

Task<int> run_check(Fleet& fleet, const Flags& flags) {
  const CheckFlags& check = flags.check;
  const CheckRules& rules = flags.request.rules;
  std::optional<SavedCheck> earlier;
  // The first of the runs that each compare with the one before.
  const bool is_first = check.since == check.save && !is_file(check.since);
  if (!check.since.empty() && !is_first) earlier = read_saved_check(check.since);

  const SurveyOrder order{.environment = flags.environment,
                          .scripts = read_check_scripts(rules.scripts),
                          .sudo = flags.chore.sudo,
                          .stays_connected = check.is_deep};
  CheckResult result{.time_us = wall_clock_us(), .is_strict = check.is_strict};
  result.reports = co_await survey(fleet, order);
  check_against_peers(result.reports);
  check_expectations(result.reports, rules);
  if (check.is_deep) {
    result.measures = co_await measure_fleet(fleet, result.reports, deep_order(fleet, flags));
    if (!result.measures) {
      show_notice("interrupted; no measurement is left running");
      co_return exit_interrupted;
    }
  }
  if (earlier) check_counters(result.reports, *earlier);
  drop_ignored(result.reports, rules, Purpose::check);
  if (earlier) {
    result.since_us = earlier->time_us;
    result.changes = changes_since(*earlier, result.reports);
  }

  write_files(fleet, result, check);
  if (flags.json) {
    Console::results().write(check_json(result));
  } else if (check.format == "table") {
    show_check(result, check.details);
  } else {
    Console::results().write(check.format == "junit" ? check_junit(result)
                                                     : check_prometheus(result));
  }
  const auto passes = [&](const HostReport& report) { return result.passes(report); };
  co_return std::ranges::all_of(result.reports, passes) ? exit_success : exit_failure;
}

}  // namespace clusterctl

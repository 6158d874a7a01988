#include "clusterctl/job/preflight/gather_reports.hpp"

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/ops/runtime/runtime.hpp"
#include "common/model/enum_name.hpp"
#include "common/model/job_names.hpp"
#include "common/model/measure_requests.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// The agent gives up on what hangs at the time limit, and needs a moment more to send the rest.
constexpr Duration time_to_answer = 1500ms;

Task<> look_as_root(Fleet& fleet, size_t index, const Sudo& sudo, HostReport& report) {
  try {
    const auto session = co_await fleet.open(index);
    co_await session->act_as(sudo);
    const GatherPrivileged request;
    PrivilegedReply reply = co_await session->ask(request);
    report.facts->health.privileged = std::move(reply.facts);
  } catch (const Error& error) {
    report.findings.push_back({"sudo", Severity::warn,
                               format_text("nothing was read as root: {}", error.what()),
                               error.fix()});
  }
}

Task<> gather_report(Fleet& fleet, size_t index, const GatherFacts& request, const GatherSpec& spec,
                     HostReport& report) {
  report.name = fleet.host(index).label;
  report.slots = fleet.host(index).slots;
  report.address = fleet.host(index).address;
  report.groups = fleet.host(index).groups;
  try {
    FactsReply reply = co_await fleet.ask(index, request,
                                          Duration(request.timeout_ms) + time_to_answer +
                                              (spec.container ? 2 * container_start : Duration()));
    report.asked_us = fleet.asked_us(index);
    report.answered_us = wall_clock_us();
    report.facts = std::move(reply.facts);
    report.transport = name_of(fleet.transport(index));
  } catch (const Unreachable& error) {
    report.findings.push_back({error.check(), Severity::fail, error.what(), error.fix()});
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    report.findings.push_back({"agent.facts", Severity::fail, error.what(), error.fix()});
  }
  if (report.facts && spec.sudo.is_wanted) co_await look_as_root(fleet, index, spec.sudo, report);
  if (!spec.stays_connected) fleet.hang_up(index);
}

}  // namespace

Task<Reports> gather_reports(Fleet& fleet, GatherSpec spec) {
  Strings runtimes;
  for (const Runtime& runtime : own_runtimes()) runtimes.push_back(runtime.id);
  const GatherFacts request{
      .environment = spec.environment,
      .default_trainer = format_text("{}/{}", parent_folder(own_program_path()), trainer_program),
      .runtimes = runtimes,
      .timeout_ms = fleet.options().answer_timeout().count(),
      .program = spec.program,
      .scripts = spec.scripts,
      .container = spec.container,
      .library_path = spec.library_path,
      .python_bundle = spec.python_bundle};
  Reports reports(fleet.size());
  TaskGroup hosts;
  for (size_t i = 0; i < fleet.size(); ++i)
    hosts.spawn(gather_report(fleet, i, request, spec, reports[i]));
  co_await hosts.join();
  check_each_host(reports);
  co_return reports;
}

}  // namespace clusterctl

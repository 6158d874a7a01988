#include "agent/health/health.hpp"

#include "agent/exec/commands/script.hpp"
#include "common/async/child.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration mount_limit = 3s;

Task<> run_script(const CheckScript& given, Duration limit, ScriptResult& result) {
  result.name = given.name;
  try {
    const Script script(given.text);
    const Command command{.arguments = script.command()};
    const Captured run = co_await capture(command, limit);
    if (!run.status.ok()) result.ending = run.status.describe();
    keep_error_tail(result.output, run.error_output + "\n" + run.output);
  } catch (const Timeout&) {
    result.ending = format_text("did not end in {} s", in_seconds(limit));
  } catch (const Error& error) {
    result.ending = format_text("did not start ({})", error.what());
  }
}

}  // namespace

Task<HostHealth> gather_health(GatherFacts request) {
  const Duration limit(request.timeout_ms);
  HostHealth health{.asked_us = wall_clock_us()};
  health.scripts.resize(request.scripts.size());
  std::optional<PrivilegedFacts> privileged;
  TaskGroup slow_parts;
  for (size_t i = 0; i < request.scripts.size(); ++i) {
    slow_parts.spawn(run_script(request.scripts[i], limit, health.scripts[i]));
  }
  slow_parts.spawn(store_result(gather_privileged(), privileged));
  slow_parts.spawn(read_storage("", std::min(limit, mount_limit), health));
  read_system("", health);
  read_own_limits(health);
  health.rdma_ports = read_rdma_ports("");
  health.software = read_software("", health, all_variables());
  slow_parts.spawn(read_processes("", health));
  co_await slow_parts.join();
  health.privileged = std::move(*privileged);
  co_return health;
}

}  // namespace clusterctl

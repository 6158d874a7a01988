// The steps that go through the init system.
#include "agent/exec/steps/step.hpp"

namespace clusterctl {
namespace {

Task<Variables> show_unit(const Step& step, std::string name) {
  Variables unit;
  if (step.is_dry_run() && find_system_program("systemctl").empty()) co_return unit;
  const Strings show = {"systemctl", "show",
                        "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload", "--",
                        name};
  const Captured run = co_await step.run(show);
  if (!run.status.ok() && !step.is_dry_run()) {
    throw Error("systemctl does not work: " + gist_of(run.error_output),
                "skip hosts without systemd with when: systemd");
  }
  for (const auto& line : split(run.output, '\n')) {
    const Strings sides = split(line, '=');
    unit[sides.front()] = sides.back();
  }
  co_return unit;
}

Strings verbs_for(const Step& step, Variables unit) {
  Strings verbs;
  const std::string& on_disk = unit["UnitFileState"];
  // A static or generated unit starts when another wants it, and cannot be switched.
  const bool can_switch = on_disk.empty() || on_disk == "disabled" || on_disk == "masked";
  if (step.flag("enabled") == true && can_switch) verbs.emplace_back("enable");
  if (step.flag("enabled") == false && on_disk == "enabled") verbs.emplace_back("disable");

  const std::string& activity = unit["ActiveState"];
  const bool is_running = activity == "active" || activity == "reloading";
  std::string state = step.text("state");
  if (state.empty() && !step.flag("enabled").has_value()) state = "started";
  if (state == "started" && !is_running) verbs.emplace_back("start");
  if (state == "stopped" && (is_running || activity == "activating")) verbs.emplace_back("stop");
  if (state == "restarted") verbs.emplace_back("restart");
  return verbs;
}

}  // namespace

Task<StepResult> apply_service(const Step& step) {
  const std::string name = step.text("name");
  Variables unit = co_await show_unit(step, name);
  const Strings verbs = verbs_for(step, unit);
  if (verbs.empty()) co_return StepResult{};
  const StepResult result{true, join(verbs, " and ") + " " + name};
  if (step.is_dry_run()) co_return result;
  if (unit["NeedDaemonReload"] == "yes" || unit["LoadState"] == "not-found") {
    const Strings reload = {"systemctl", "--no-ask-password", "daemon-reload"};
    co_await step.require(reload, "give the step sudo: true");
  }
  for (const auto& verb : verbs) {
    const Strings command = {"systemctl", "--no-ask-password", verb, "--", name};
    co_await step.require(command, format_text("see journalctl -u {} there", name));
  }
  co_return result;
}

Task<StepResult> apply_reboot(const Step& step) {
  const Strings command = {"shutdown", "-r", "now"};
  if (!step.is_dry_run()) co_await step.require(command, "give the step sudo: true");
  co_return StepResult{true, "reboot"};
}

}  // namespace clusterctl

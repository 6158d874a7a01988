// The command step, and the guards that any step may have.
#include <unistd.h>

#include "agent/exec/commands/script.hpp"
#include "agent/exec/steps/step.hpp"
#include "agent/transfer/paths.hpp"

namespace clusterctl {
namespace {

// A line that fails, even inside a pipeline, fails the step.
Strings strict_shell() {
  const std::string bash = find_system_program("bash");
  return bash.empty() ? Strings{"/bin/sh", "-e"} : Strings{bash, "--norc", "-e", "-o", "pipefail"};
}

// Not strict: `ls | grep -q x` would fail at random, when grep stops reading.
Task<bool> holds(const Step& step, std::string test) {
  const Script script(test);
  const Captured run =
      co_await step.run(script.command({strict_shell().front()}), step.settings("env"));
  co_return run.status.ok();
}

}  // namespace

Task<StepResult> apply_command(const Step& step) {
  const StepResult result{true, "run it"};
  if (step.is_dry_run()) co_return result;
  const Script script(step.text("run"));
  co_await step.require(script.command(strict_shell()), "", step.settings("env"));
  const std::string product = step.text("creates");
  if (!product.empty() && ::access(path_here(product).c_str(), F_OK) != 0) {
    throw Error(format_text("it succeeded, but did not create {}", product),
                "correct `creates`, or the step would run every time");
  }
  co_return result;
}

Task<StepResult> check_guards(const Step& step) {
  const std::string product = step.text("creates");
  bool may_run = product.empty() || ::access(path_here(product).c_str(), F_OK) != 0;
  if (may_run && !step.text("only_if").empty())
    may_run = co_await holds(step, step.text("only_if"));
  if (may_run && !step.text("unless").empty()) {
    const bool is_done = co_await holds(step, step.text("unless"));
    may_run = !is_done;
  }
  co_return StepResult{may_run};
}

}  // namespace clusterctl

// Each step looks first, changes only what differs, and in a dry run changes nothing. It throws
// Error when it cannot get there.
#pragma once

#include "common/async/child.hpp"
#include "common/async/rpc_stream.hpp"
#include "common/model/step_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

class Step {
public:
  Step(ApplyStep request, RpcStream& controller);

  const std::string& type() const { return request_.type; }
  bool is_dry_run() const { return request_.dry_run; }
  const std::string& content() const { return request_.attachment; }

  // Each is empty for a field that was not given.
  Strings list(const std::string& field) const;
  std::string text(const std::string& field) const;
  std::optional<bool> flag(const std::string& field) const;
  std::optional<int> mode(const std::string& field) const;
  Variables settings(const std::string& field) const;
  bool wants_absence() const { return text("state") == "absent"; }

  Duration time_left() const;
  void note(const std::string& text) const;

  // Within the step's time. A bare name is looked for on PATH and in the sbin folders.
  Task<Captured> run(Strings command, Variables more_variables = {}) const;
  // The same, and throws with its last words unless it succeeds.
  Task<> require(Strings command, std::string fix, Variables more_variables = {}) const;

private:
  ApplyStep request_;
  RpcStream& controller_;
  Deadline deadline_;
};

// Empty when it is missing.
std::string find_system_program(const std::string& name);
// The lines of a program's output that best say why it failed.
std::string gist_of(std::string_view output);

Task<StepResult> apply_step(const Step& step);

#define CLUSTERCTL_STEP(name, function, ...) Task<StepResult> apply_##function(const Step& step);
#define CLUSTERCTL_CONTROLLER_STEP(...)
#include "common/model/steps.def"
Task<StepResult> check_guards(const Step& step);

}  // namespace clusterctl

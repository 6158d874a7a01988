#include "agent/exec/steps/step.hpp"

#include <cmath>

#include "common/model/session_requests.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

bool tells_of_failure(const std::string& line) {
  return line.starts_with("E: ") || line.starts_with("Error: ") ||
         contains(line, "does not exist") || line.starts_with("No match for") ||
         line.starts_with("dpkg: error");
}

}  // namespace

Step::Step(ApplyStep request, RpcStream& controller)
    : request_(std::move(request)),
      controller_(controller),
      deadline_(after(Duration(request_.limit_ms))) {}

Strings Step::list(const std::string& field) const {
  const auto found = request_.fields.find(field);
  return found == request_.fields.end() ? Strings() : found->second;
}

std::string Step::text(const std::string& field) const {
  return join(list(field), " ");
}

std::optional<bool> Step::flag(const std::string& field) const {
  return text(field).empty() ? std::nullopt : std::optional(text(field) == "true");
}

std::optional<int> Step::mode(const std::string& field) const {
  return text(field).empty() ? std::nullopt : std::optional(std::stoi(text(field), nullptr, 8));
}

Variables Step::settings(const std::string& field) const {
  Variables settings;
  for (const auto& setting : list(field)) {
    const size_t equals = setting.find('=');
    settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return settings;
}

Duration Step::time_left() const {
  return duration_cast<Duration>(deadline_ - Clock::now());
}

void Step::note(const std::string& text) const {
  controller_.send(pack(Note{text}));
}

Task<Captured> Step::run(Strings command, Variables more_variables) const {
  const std::string name = command[0];
  if (!contains(name, "/")) command[0] = find_system_program(name);
  if (command[0].empty())
    throw Error("it has no " + name, "install it, or skip this host with when");
  more_variables.merge(all_variables());
  const Command program{.arguments = command, .variables = more_variables};
  co_return co_await capture(program, time_left());
}

Task<> Step::require(Strings command, std::string fix, Variables more_variables) const {
  const std::string name = split(command[0], '/').back();
  const Captured ran = co_await run(std::move(command), std::move(more_variables));
  if (ran.status.ok()) co_return;
  const std::string gist = gist_of(trim(ran.error_output).empty() ? ran.output : ran.error_output);
  throw Error(format_text("{} {}{}", name, ran.status.describe(), gist.empty() ? "" : ": " + gist),
              fix);
}

std::string find_system_program(const std::string& name) {
  return find_program(name, variable("PATH") + ":/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin");
}

std::string gist_of(std::string_view output) {
  constexpr size_t max_lines = 3;
  Strings telling;
  Strings last;
  for (const auto& line : split(output, '\n')) {
    if (trim(line).empty()) continue;
    if (tells_of_failure(line) && telling.size() < max_lines) telling.push_back(last_line(line));
    if (last.size() == max_lines) last.erase(last.begin());
    last.push_back(last_line(line));
  }
  return join(telling.empty() ? last : telling, "; ");
}

Task<StepResult> apply_step(const Step& step) {
  static const std::map<std::string_view, Task<StepResult> (*)(const Step&)> types = {
#define CLUSTERCTL_STEP(name, function, ...) {name, apply_##function},
#define CLUSTERCTL_CONTROLLER_STEP(...)
#include "common/model/steps.def"
      {guards_type, check_guards}};
  const double limit_s = std::round(in_seconds(step.time_left()));
  try {
    co_return co_await types.at(step.type())(step);
  } catch (const Timeout&) {
    throw Error(format_text("it was stopped after {} s", limit_s),
                "see what it waits for, or give the step a longer timeout");
  }
}

}  // namespace clusterctl

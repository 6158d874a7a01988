#include "agent/environment/shell.hpp"

#include <unistd.h>

#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Start-up files may print anything before this.
constexpr std::string_view marker = "\n@clusterctl variables\n";
// The agent's path travels in a variable, because shells differ in how they quote.
const std::string agent_variable = "CLUSTERCTL_AGENT";

std::string print_command() {
  return format_text("exec \"${}\" {}", agent_variable, print_variables_role);
}

std::optional<Variables> read_printed(std::string_view output) {
  const size_t start = output.find(marker);
  if (start == std::string_view::npos) return std::nullopt;
  Variables variables;
  for (const auto& entry : split(output.substr(start + marker.size()), '\0')) {
    if (const size_t equals = entry.find('='); equals != std::string::npos) {
      variables[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  }
  variables.erase(agent_variable);
  return variables;
}

Task<Captured> run_shell(Strings arguments, Variables variables, Duration limit) {
  variables[agent_variable] = own_program_path();
  return capture({.arguments = std::move(arguments), .variables = std::move(variables)}, limit);
}

}  // namespace

void print_variables() {
  std::string text(marker);
  for (const auto& [name, value] : all_variables()) text += name + "=" + value + '\0';
  write_all(STDOUT_FILENO, text);
}

Task<Variables> source_scripts(Strings scripts, Variables start, Duration limit) {
  if (scripts.empty()) co_return start;
  std::string program;
  for (const auto& script : scripts) program += "\n. " + shell_quote(script);
  program += " || exit\n" + print_command();

  const std::string bash = find_program("bash", variable("PATH") + ":/bin:/usr/bin");
  const Strings shell = {bash.empty() ? "/bin/sh" : bash, "-c", program};
  // Bash takes these as a reason to read ~/.bashrc again, which would undo `start`.
  start.erase("SSH_CLIENT");
  start.erase("SSH2_CLIENT");
  const Captured run = co_await run_shell(shell, std::move(start), limit);
  if (auto variables = read_printed(run.output)) co_return std::move(*variables);
  const std::string words = last_line(run.error_output.empty() ? run.output : run.error_output);
  throw Error(format_text("sourcing {} {}{}", scripts.back(), run.status.describe(),
                          words.empty() ? "" : ": " + words),
              "source it by hand on that host; it must end with status 0 and not call exit");
}

Task<Variables> interactive_variables() {
  static std::optional<Variables> known;
  if (known) co_return *known;
  const std::string login_shell = variable("SHELL");
  const Strings shell = {login_shell.empty() ? "/bin/sh" : login_shell, "-i", "-c",
                         print_command()};
  try {
    const Captured run = co_await run_shell(shell, all_variables(), 5s);
    known = read_printed(run.output).value_or(all_variables());
  } catch (const Error&) {
    known = all_variables();
  }
  co_return *known;
}

}  // namespace clusterctl

#include "agent/environment/logind.hpp"

#include <unistd.h>

#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration systemd_limit = 20s;

Strings with_full_path(Strings command) {
  command[0] = find_program(command[0], variable("PATH") + ":/usr/bin:/bin");
  return command;
}

Task<Captured> run_systemd_tool(const std::string& line, Duration limit) {
  return capture({.arguments = with_full_path(words(line))}, limit);
}

Task<bool> lingers(Duration limit) {
  const Captured user = co_await run_systemd_tool(
      format_text("loginctl show-user {} --property=Linger", ::geteuid()), limit);
  co_return contains(user.output, "Linger=yes");
}

// logind asks polkit, and refuses where there is none.
Task<bool> may_linger(Duration limit) {
  if (co_await lingers(limit)) co_return true;
  if (::geteuid() == 0) co_return true;
  const Captured answer = co_await run_systemd_tool(
      format_text("pkcheck --action-id org.freedesktop.login1.set-self-linger --process {}",
                  ::getpid()),
      limit);
  co_return answer.status.ok();
}

Task<> require_systemd_tool(std::string line) {
  const Captured run = co_await run_systemd_tool(line, systemd_limit);
  if (run.status.ok()) co_return;
  throw Error(format_text("logind would kill the job at logout, and {} failed: {}", line,
                          last_line(run.error_output)),
              format_text("run sudo loginctl enable-linger {} there", own_user_name()));
}

}  // namespace

bool kills_at_logout(std::string_view properties, const std::string& user, unsigned uid) {
  Variables values;
  for (const auto& line : split(properties, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string::npos) {
      values[line.substr(0, equals)] = line.substr(equals + 1);
    }
  }
  const Strings only = words(values["KillOnlyUsers"]);
  const Strings excluded = words(values["KillExcludeUsers"]);
  const bool is_spared = excluded.empty() ? uid == 0 : contains(excluded, user);
  return !is_spared && (only.empty() ? values["KillUserProcesses"] == "yes" : contains(only, user));
}

Task<LogindFacts> ask_logind(Duration limit) {
  LogindFacts facts;
  if (variable("XDG_SESSION_ID").empty()) co_return facts;
  try {
    // Without a session, it shows its own settings.
    const Captured settings = co_await run_systemd_tool("loginctl show-session", limit / 3);
    facts.kills_processes = kills_at_logout(settings.output, own_user_name(), ::geteuid());
    if (facts.kills_processes) facts.allows_lingering = co_await may_linger(limit / 3);
  } catch (const Error&) {
    co_return facts;
  }
  co_return facts;
}

Task<Strings> leave_session() {
  const std::string in_scope = "systemd-run --user --scope --quiet --collect --";
  const bool is_on = co_await lingers(systemd_limit);
  if (!is_on) co_await require_systemd_tool("loginctl --no-ask-password enable-linger");
  // Nobody would hear why the real one failed.
  co_await require_systemd_tool(in_scope + " true");
  co_return with_full_path(words(in_scope));
}

}  // namespace clusterctl

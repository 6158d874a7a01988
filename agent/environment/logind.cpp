#include "agent/environment/logind.hpp"

#include <unistd.h>

#include "common/async/child.hpp"
#include "common/model/job.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

Task<Captured> loginctl(Strings arguments, Duration limit) {
  arguments.insert(arguments.begin(),
                   {find_program("loginctl", variable("PATH")), "--no-ask-password"});
  return capture({.arguments = std::move(arguments)}, limit);
}

}  // namespace

LogindFacts judge_logind(std::string_view properties, const std::string& user, unsigned uid) {
  constexpr unsigned last_system_user = 999;
  Variables values;
  for (const auto& line : split(properties, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string::npos) {
      values[line.substr(0, equals)] = line.substr(equals + 1);
    }
  }
  const Strings only = words(values["KillOnlyUsers"]);
  const Strings excluded = words(values["KillExcludeUsers"]);
  const bool is_spared = excluded.empty() ? uid == 0 : contains(excluded, user);
  return {.kills_processes = !is_spared && (only.empty() ? values["KillUserProcesses"] == "yes"
                                                         : contains(only, user)),
          .removes_shared_memory =
              values["RemoveIPC"] == "yes" && values["Linger"] != "yes" && uid > last_system_user};
}

Task<LogindFacts> ask_logind(Duration limit) {
  if (variable("XDG_SESSION_ID").empty()) co_return LogindFacts();
  const Strings of_logind = {"show-session"};  // Without a session, it shows its own settings.
  const Strings of_user = {"show-user", std::to_string(::geteuid()), "--property=Linger"};
  try {
    const Captured settings = co_await loginctl(of_logind, limit / 2);
    const Captured user = co_await loginctl(of_user, limit / 2);
    co_return judge_logind(settings.output + user.output, own_user_name(), ::geteuid());
  } catch (const Error&) {
    co_return LogindFacts();
  }
}

Task<> enable_lingering() {
  const Strings arguments = {"enable-linger"};
  std::string refusal;
  try {
    const Captured run = co_await loginctl(arguments, 20s);
    if (run.status.ok()) co_return;
    refusal = last_line(run.error_output);
  } catch (const Error& error) {
    refusal = error.what();
  }
  throw Error(
      "logind would clear the job's shared memory at logout (RemoveIPC=yes), and "
      "loginctl enable-linger failed: " +
          refusal,
      "run sudo loginctl enable-linger " + own_user_name() + " there");
}

}  // namespace clusterctl

#include "common/os/self.hpp"

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "common/os/files.hpp"

extern "C" char** environ;  // Which no header of macOS declares.

namespace clusterctl {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::map<std::string, std::string> all_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::string user_name(uid_t uid) {
  const passwd* account = ::getpwuid(uid);
  return account != nullptr ? account->pw_name : std::to_string(uid);
}

std::string own_user_name() {
  return user_name(::getuid());
}

std::string home_folder() {
  const std::string home = variable("HOME");
  return home.empty() ? account_home() : home;
}

std::string account_home() {
  const passwd* account = ::getpwuid(::getuid());
  return account != nullptr ? account->pw_dir : "/";
}

std::string own_hostname() {
  char name[256] = {};
  ::gethostname(name, sizeof name - 1);
  return name;
}

std::string ssh_address() {
  // "client-address client-port server-address server-port"
  const Strings connection = words(variable("SSH_CONNECTION"));
  return connection.size() == 4 ? connection[2] : "";
}

int64_t wall_clock_us() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

int raise_open_file_limit() {
  constexpr rlim_t ample = 65536;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, ample));
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min(limit.rlim_cur, ample));
}

}  // namespace clusterctl

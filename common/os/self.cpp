#include "common/os/self.hpp"

#include <malloc.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <ctime>

#include "common/os/files.hpp"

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
  char name[HOST_NAME_MAX + 1] = {};
  ::gethostname(name, HOST_NAME_MAX);
  return name;
}

std::string boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

std::string ssh_address() {
  // "client-address client-port server-address server-port"
  const Strings connection = words(variable("SSH_CONNECTION"));
  return connection.size() == 4 ? connection[2] : "";
}

std::string own_program_path() {
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(0, ::readlink("/proc/self/exe", path.data(), path.size())));
  // Hosts that share a home each upload the agent, and rename it over the one that already runs.
  constexpr std::string_view replaced = " (deleted)";
  if (path.ends_with(replaced)) path.resize(path.size() - replaced.size());
  return path;
}

int64_t wall_clock_us() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  if (::getentropy(bytes.data(), count) != 0) throw_errno("cannot get random bytes");
  return bytes;
}

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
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

#include "agent/ranks/descendants.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "common/os/files.hpp"

namespace clusterctl {
namespace {

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& name : list_folder("/proc")) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string stat = read_file("/proc/" + name + "/stat", 128).value_or("");
    const Strings fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() >= 2) children.emplace(parse_integer(fields[1]).value_or(0), *pid);
  }
  return children;
}

}  // namespace

void adopt_orphans() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int signal_descendants(int signal, pid_t spared) {
  const auto children = children_by_parent();
  std::vector<pid_t> found = {::getpid()};
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next]); child != end; ++child) {
      if (child->second == spared) continue;
      found.push_back(child->second);
      ::kill(child->second, signal);
    }
  }
  return static_cast<int>(found.size()) - 1;
}

Task<bool> outlive_descendants(int signal, Duration limit, pid_t spared) {
  const Deadline deadline = after(limit);
  for (Duration pause = 5ms; signal_descendants(signal, spared) > 0;
       pause = std::min<Duration>(2 * pause, 200ms)) {
    if (Clock::now() >= deadline) co_return false;
    co_await sleep_for(pause);
  }
  co_return true;
}

}  // namespace clusterctl

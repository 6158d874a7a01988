#include "agent/job/runner/descendants.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "agent/job/diagnostics/processes.hpp"

namespace clusterctl {

void adopt_orphans() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int signal_descendants(int signal, pid_t spared) {
  const auto found = descendants_of(::getpid(), read_process_tree(), spared);
  for (const Process& process : found) {
    if (signal != 0) ::kill(process.pid, signal);
  }
  return static_cast<int>(found.size());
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

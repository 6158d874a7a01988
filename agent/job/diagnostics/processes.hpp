// This machine's processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

namespace clusterctl {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  char state = '?';  // As ps prints it.
};

// By parent.
using ProcessTree = std::multimap<pid_t, Process>;

Process read_process(pid_t pid);
ProcessTree read_process_tree();
// Parents before their children. The tree under `spared` is left out.
std::vector<Process> descendants_of(pid_t root, const ProcessTree& tree, pid_t spared = 0);

}  // namespace clusterctl

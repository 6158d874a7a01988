#include "agent/job/diagnostics/processes.hpp"

#include "common/os/files.hpp"

namespace clusterctl {

Process read_process(pid_t pid) {
  // "pid (name) state parent ...", where the name may hold anything.
  const std::string stat = read_file(format_text("/proc/{}/stat", pid), 128).value_or("");
  const Strings fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
  if (fields.size() < 2) return {.pid = pid};
  return {pid, static_cast<pid_t>(parse_integer(fields[1]).value_or(0)), fields[0][0]};
}

ProcessTree read_process_tree() {
  ProcessTree tree;
  for (const auto& name : list_folder("/proc")) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    const Process process = read_process(static_cast<pid_t>(*pid));
    tree.emplace(process.parent, process);
  }
  return tree;
}

std::vector<Process> descendants_of(pid_t root, const ProcessTree& tree, pid_t spared) {
  std::vector<Process> found = {{.pid = root}};
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = tree.equal_range(found[next].pid); child != end; ++child) {
      if (child->second.pid != spared) found.push_back(child->second);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace clusterctl

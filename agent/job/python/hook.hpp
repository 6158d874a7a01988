// The runner's side of sitecustomize.py, which reports a rank's collectives from inside it.
#pragma once

#include <sys/types.h>

#include "common/model/stacks.hpp"

namespace clusterctl {

// The build puts it into the program.
extern const std::string_view python_hook_source;

// What it writes twice a second, once the process has joined a process group.
struct CollectiveReport {
  int rank = 0;
  int ranks = 0;
  int64_t completed = 0;
  int64_t samples = 0;
  int64_t waiting_samples = 0;  // Those at which a collective was under way.
  std::optional<PendingCollective> pending;
};

// Writes it below `folder`, and puts that on PYTHONPATH. Without room for it, the job runs without.
void install_python_hook(const std::string& folder, Variables& variables);
bool is_in_python_hook(const StackFrame& frame);

// Those of a rank's live processes.
std::map<pid_t, CollectiveReport> read_collective_reports(const std::string& progress_path);

}  // namespace clusterctl

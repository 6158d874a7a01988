#pragma once

#include <deque>

#include "agent/job/python/interpreter.hpp"

namespace clusterctl {

// Tells Python programs that work in silence from those that are stuck. One that works is seen on a
// CPU at many lines. One that waits is not on a CPU, and one that spins stays at a few lines.
class WorkSampler {
public:
  // Looks once at all of this process's descendants, and says whether one has shown new work. A
  // process that is stuck in a driver can block this.
  bool sample();

private:
  struct Watched {
    std::optional<Interpreter> python;
    std::deque<std::optional<StackFrame>> places;  // At the last samples.
  };
  void find_processes();

  std::map<pid_t, Watched> watched_;
  int64_t samples_ = 0;
};

}  // namespace clusterctl

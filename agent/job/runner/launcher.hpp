#pragma once

#include "agent/job/runner/local_ranks.hpp"

namespace clusterctl {

// Open MPI's own process on this host: mpirun on a job's first host, its daemon on the others.
class Launcher {
public:
  Launcher(const SlotContext& slot, Variables variables, LogWriter& log);

  // Each reports a failure, whether at the start or later.
  Task<> run_mpirun();
  Task<> run_daemon(Strings arguments);

  // 0 before it has started.
  pid_t pid() const { return child_ ? child_->pid() : 0; }

private:
  void use_own_interface(Strings& arguments) const;
  void start(const std::string& program, Strings arguments);
  Task<> run(std::string program, Strings arguments);

  const SlotContext& slot_;
  Variables variables_;
  LogWriter& log_;
  TemporaryFolder temp_dirs_;
  std::optional<Child> child_;
};

}  // namespace clusterctl

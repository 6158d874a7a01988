#pragma once

#include "agent/store/log_writer.hpp"
#include "common/async/child.hpp"
#include "common/model/requests.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

// Open MPI's own process on this host: mpirun on a job's first host, its daemon on the others.
class Launcher {
public:
  Launcher(const StartKeeper& job, Variables variables, LogWriter& log);

  void start_mpirun();
  void start_daemon(Strings arguments);
  Task<ExitStatus> wait();

  // 0 before it has started.
  pid_t pid() const { return child_ ? child_->pid() : 0; }
  const std::string& name() const { return name_; }

private:
  void start(const std::string& program, Strings arguments);

  const StartKeeper& job_;
  Variables variables_;
  LogWriter& log_;
  TemporaryFolder scratch_;
  std::string name_;
  std::optional<Child> child_;
};

}  // namespace clusterctl

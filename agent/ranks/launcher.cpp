#include "agent/ranks/launcher.hpp"

#include <unistd.h>

#include "common/os/self.hpp"

namespace clusterctl {

// Not in $TMPDIR, which may be shared between hosts, or too long for the path of a socket.
Launcher::Launcher(const StartKeeper& job, Variables variables, LogWriter& log)
    : job_(job),
      variables_(std::move(variables)),
      log_(log),
      scratch_({"/tmp", "/var/tmp", "/dev/shm"}) {
  // mpirun finds these on PATH, so its command line is the same wherever the agent lies.
  for (const auto name : {hook_program, rank_program}) {
    const std::string link = compose("{}/{}", scratch_.path(), name);
    if (::symlink(own_program_path().c_str(), link.c_str()) != 0)
      throw_errno("cannot make " + link);
  }
  variables_["PATH"] =
      compose("{}:{}:{}", scratch_.path(), parent_folder(job.host.mpirun), variables_["PATH"]);
  variables_["TMPDIR"] = scratch_.path();
  // These would make mpirun take its hosts from a scheduler's allocation.
  for (const char* name : {"SLURM_JOBID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    variables_.erase(name);
  }
}

void Launcher::start_mpirun() {
  replace_file(compose("{}/{}", scratch_.path(), mpi_hostfile_name), job_.mpi_hostfile);
  start(job_.host.mpirun, job_.mpirun_arguments);
}

void Launcher::start_daemon(Strings arguments) {
  // mpirun passes its own interface on, but this host may call its one something else.
  for (size_t i = 0; i + 1 < arguments.size(); ++i) {
    if (arguments[i] == "prte_if_include") arguments[i + 1] = job_.host.interface;
  }
  try {
    start(job_.host.mpi_daemon, std::move(arguments));
  } catch (const Error& error) {
    if (job_.host.daemon_hostname.empty()) throw;
    throw Error(compose("another host is also called {}, which confuses Open MPI, and a private "
                        "name for its daemon was refused ({})",
                        own_hostname(), error.what()),
                "give each host a name of its own with hostnamectl set-hostname");
  }
}

void Launcher::start(const std::string& program, Strings arguments) {
  if (child_) throw Error("mpirun started its daemon twice on one host");
  name_ = split(program, '/').back();
  arguments.insert(arguments.begin(), program);
  const Fd output = log_.open_pipe();
  child_.emplace(Command{.arguments = std::move(arguments),
                         .variables = variables_,
                         .folder = scratch_.path(),
                         .output = output.get(),
                         .errors = output.get(),
                         .hostname = job_.host.daemon_hostname});
}

Task<ExitStatus> Launcher::wait() {
  const ExitStatus status = co_await child_->wait();
  if (!status.ok()) co_await log_.catch_up();
  co_return status;
}

}  // namespace clusterctl

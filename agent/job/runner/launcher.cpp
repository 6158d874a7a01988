#include "agent/job/runner/launcher.hpp"

#include <unistd.h>

#include "common/os/self.hpp"

namespace clusterctl {
namespace {

bool has_shrunk(const SlotContext& slot) {
  return slot.job.ranks() != slot.start.job.ranks();
}

std::string hostfile_of(const SlotContext& slot) {
  if (!has_shrunk(slot)) return slot.start.mpi_hostfile;
  std::string text;
  for (size_t place = 0; place < slot.job.hosts.size(); ++place)
    text += mpi_hostfile_line(place, slot.job.hosts[place].ranks);
  return text;
}

}  // namespace

Launcher::Launcher(const SlotContext& slot, Variables variables, LogWriter& log)
    : slot_(slot), variables_(std::move(variables)), log_(log), temp_dirs_({slot.temp_dirs.files}) {
  // mpirun warns of this whenever our hook starts before it has looked, which harms nothing.
  log_.mute("failed in parent with errno=Permission denied");
  // mpirun finds these on PATH, so its command line is the same wherever the agent lies.
  for (const auto name : {hook_program, rank_program}) {
    const std::string link = format_text("{}/{}", temp_dirs_.path(), name);
    if (::symlink(own_program_path().c_str(), link.c_str()) != 0)
      throw_errno("cannot make " + link);
  }
  replace_file(format_text("{}/{}", temp_dirs_.path(), mpi_hostfile_name), hostfile_of(slot));
  for (const auto& [name, value] : slot.host.variables) variables_[name] = value;
  variables_["PATH"] = format_text("{}:{}:{}", temp_dirs_.path(), parent_folder(slot.host.mpirun),
                                   variables_["PATH"]);
  variables_["TMPDIR"] = variables_["PWD"] = temp_dirs_.path();
  // These would make mpirun take its hosts from a scheduler's allocation.
  for (const char* name : {"SLURM_JOBID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    variables_.erase(name);
  }
}

Task<> Launcher::run_mpirun() {
  Strings arguments = slot_.start.mpirun_arguments;
  if (has_shrunk(slot_)) replace_value(arguments, "-np", std::to_string(slot_.job.ranks()));
  if (slot_.start.index != 0) use_own_interface(arguments);
  return run(slot_.host.mpirun, std::move(arguments));
}

// The plan names the first host's interface, but this host may call its one something else.
void Launcher::use_own_interface(Strings& arguments) const {
  for (const char* name : {"prte_if_include", "oob_tcp_if_include"})
    replace_value(arguments, name, slot_.host.interface);
}

Task<> Launcher::run_daemon(Strings arguments) {
  use_own_interface(arguments);
  return run(slot_.host.mpi_daemon, std::move(arguments));
}

void Launcher::start(const std::string& program, Strings arguments) {
  if (child_) throw Error("mpirun started its daemon twice on one host");
  arguments.insert(arguments.begin(), program);
  const Fd output = log_.open_pipe();
  // By its place, which is the name that mpirun knows it by.
  const std::string hostname =
      slot_.host.daemon_hostname.empty() ? "" : format_text("{}{}", mpi_host_prefix, slot_.index);
  try {
    child_.emplace(Command{.arguments = std::move(arguments),
                           .variables = variables_,
                           .folder = temp_dirs_.path(),
                           .output = output.get(),
                           .errors = output.get(),
                           .hostname = hostname});
  } catch (const Error& error) {
    if (slot_.host.daemon_hostname.empty()) throw;
    throw Error(
        format_text("another host is also called {}, which confuses Open MPI, and a private "
                    "name for its daemon was refused ({})",
                    own_hostname(), error.what()),
        "give each host a name of its own with hostnamectl set-hostname");
  }
}

Task<> Launcher::run(std::string program, Strings arguments) {
  try {
    start(program, std::move(arguments));
  } catch (const Error& error) {
    slot_.report({.event_type = EventType::host_failed, .cause = as_cause(error)});
    co_return;
  }
  const ExitStatus status = co_await child_->wait();
  if (status.ok()) co_return;
  co_await log_.catch_up();
  const ErrorTail words = find_error_tail(log_.last_lines(), slot_.start.signatures);
  slot_.report(
      {.event_type = status.signal != 0 ? EventType::launcher_killed : EventType::launcher_failed,
       .cause = {.message = format_text("{} {}{}", split(program, '/').back(), status.describe(),
                                        words.text.empty() ? "" : ": " + words.text),
                 .fix = words.fix,
                 .signature = words.signature}});
}

}  // namespace clusterctl

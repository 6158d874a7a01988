#include "common/os/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "common/os/exec_lists.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {
namespace {

bool write_to(const char* path, std::string_view text) {
  const Fd file(::open(path, O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), text);
}

bool map_to_itself(const char* path, unsigned id) {
  char line[32];
  std::snprintf(line, sizeof line, "%u %u 1", id, id);
  return write_to(path, line);
}

bool take_hostname(const std::string& name) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  const bool private_name =
      ::unshare(CLONE_NEWUTS) == 0 ||
      (::unshare(CLONE_NEWUSER | CLONE_NEWUTS) == 0 && write_to("/proc/self/setgroups", "deny") &&
       map_to_itself("/proc/self/uid_map", user) && map_to_itself("/proc/self/gid_map", group));
  return private_name && ::sethostname(name.data(), name.size()) == 0;
}

// Runs between vfork and exec, so it must change no memory but its own stack and errno. Returns
// only on failure.
void become(const Command& command, pid_t parent, char** arguments, char** variables) {
  if (!command.hostname.empty() && !take_hostname(command.hostname)) return;
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  if (command.ignores_sighup) std::signal(SIGHUP, SIG_IGN);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (command.own_session) ::setsid();
  if (!command.outlives_us) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) return;
  }
  const int null = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  int target = 0;
  for (const int source : {command.input, command.output, command.errors}) {
    if (::dup2(source >= 0 ? source : null, target++) < 0) return;
  }
  if (command.takes_terminal && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0) return;
  if (!command.cpus.empty()) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (const int cpu : command.cpus) CPU_SET(cpu, &cpus);
    ::sched_setaffinity(0, sizeof cpus, &cpus);
  }
  if (!command.folder.empty() && ::chdir(command.folder.c_str()) != 0) return;
  ::execve(arguments[0], arguments, variables);
}

// The child tells `report` why it could not run.
pid_t start(const Command& command, char** arguments, char** variables, int report) {
  // Our handlers must not run in a child that shares our memory.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = ::getpid();
  // vfork copies no page tables, but its child cannot have a user namespace.
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot tie a child's life to ours.
  const pid_t child = command.hostname.empty() ? ::vfork() : ::fork();
  if (child == 0) {
    become(command, parent, arguments, variables);
    const int failure = errno;
    write_all(report, {reinterpret_cast<const char*>(&failure), sizeof failure});
    ::_exit(127);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

}  // namespace

pid_t spawn(const Command& command) {
  ExecLists lists(command);
  // A successful exec closes this pipe without a word.
  FdPair report = make_pipe();
  const pid_t child = start(command, lists.arguments(), lists.variables(), report.theirs.get());
  if (child < 0) throw_errno("cannot start " + command.arguments.at(0));
  report.theirs = Fd();
  int failure = 0;
  if (TEMP_FAILURE_RETRY(::read(report.ours.get(), &failure, sizeof failure)) > 0) {
    ::waitpid(child, nullptr, 0);
    errno = failure;
    throw_errno("cannot run " + command.arguments.at(0));
  }
  return child;
}

}  // namespace clusterctl

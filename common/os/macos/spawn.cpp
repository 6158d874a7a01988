// Only the controller runs here, so a command's terminal, CPUs and host name are not set. A child
// outlives a controller that is killed.
#include "common/os/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <csignal>

#include "common/os/exec_lists.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {

pid_t spawn(const Command& command) {
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {command.input, command.output, command.errors}) {
    source >= 0 ? ::posix_spawn_file_actions_adddup2(&actions, source, target)
                : ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    ++target;
  }
  if (!command.folder.empty())
    ::posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  const sigset_t none = 0;
  const sigset_t all = ~none;
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  constexpr short usual =
      POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_CLOEXEC_DEFAULT;
  ::posix_spawnattr_setflags(&attributes, command.own_session ? usual | POSIX_SPAWN_SETSID : usual);

  ExecLists lists(command);
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, command.arguments.at(0).c_str(), &actions, &attributes,
                                    lists.arguments(), lists.variables());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw_errno("cannot run " + command.arguments.at(0));
  return child;
}

}  // namespace clusterctl

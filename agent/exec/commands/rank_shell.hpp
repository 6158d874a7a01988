// Runs a command, or a shell, as a rank would be run. It is no child of the runner, so it holds up
// no restart.
#pragma once

#include "common/async/task.hpp"
#include "common/model/session_requests.hpp"
#include "common/os/spawn.hpp"

namespace clusterctl {

inline constexpr std::string_view rank_shell_role = "shell ";

// Starts this program in that role, in the rank's container if it has one.
Task<Command> rank_shell_command(RunCommand request);

// That role. It returns only by throwing Error.
Task<> become_rank_shell(Strings arguments);

}  // namespace clusterctl

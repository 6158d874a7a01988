// The two parts that the agent plays for mpirun. Both hand the real work to a runner, so that nodes
// need no keys for each other, and the runner is the parent of every rank.
#pragma once

#include "common/async/task.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// mpirun's remote shell: "HOST WORD...".
Task<int> run_ssh_stub(Strings arguments);

// What mpirun starts for each rank. Its arguments are only for people to read: the runner knows the
// command.
Task<int> run_rank_stub();

// The daemon's own arguments among the shell words that mpirun gives its remote shell. What stands
// before them sets the first host's paths, which may be wrong on any other.
Strings daemon_arguments(const Strings& shell_words);

}  // namespace clusterctl

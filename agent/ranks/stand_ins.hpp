// The two parts that the agent plays for mpirun. Both hand the real work to a keeper, so that nodes
// need no keys for each other, and the keeper is the parent of every rank.
#pragma once

#include "common/async/task.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// mpirun's remote shell: "HOST WORD...".
Task<int> stand_in_for_ssh(Strings arguments);

// What mpirun starts for each rank. Its arguments are only for people to read: the keeper knows the
// command.
Task<int> stand_in_for_rank();

// The daemon's own arguments among the shell words that mpirun gives its remote shell. What stands
// before them sets the first host's paths, which may be wrong on any other.
Strings daemon_arguments(const Strings& shell_words);

}  // namespace clusterctl

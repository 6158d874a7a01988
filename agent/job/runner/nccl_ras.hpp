// NCCL's RAS, which knows of the ranks of a job that are dead, or at another collective.
#pragma once

#include "common/async/task.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Gives the ranks a port of their own in `variables`, since all jobs would otherwise share one.
// Returns the port on loopback where RAS will listen, or 0 if the user has named another place.
int choose_ras_port(const Variables& users, Variables& variables);

// The errors and warnings of its report. Nothing when it does not answer, as before NCCL 2.24.
Task<Strings> read_ras_problems(int port);

}  // namespace clusterctl

// Every process below this one. As a subreaper we adopt orphans, so forking twice hides nothing.
#pragma once

#include <sys/types.h>

#include "common/async/loop.hpp"

namespace clusterctl {

void adopt_orphans();

// Returns how many there were. The tree under `spared` is left alone.
int signal_descendants(int signal, pid_t spared = 0);

// Sends `signal` again and again until none is left. False if some outlast `limit`.
Task<bool> outlive_descendants(int signal, Duration limit, pid_t spared = 0);

}  // namespace clusterctl

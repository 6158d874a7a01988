#pragma once

#include <sys/types.h>

#include "agent/evidence/evidence.hpp"

namespace clusterctl {

// What the main thread of a process is doing. Of a script that waits for a child, the child's.
Activity activity_of(pid_t process);

}  // namespace clusterctl

// Programs that start ranks themselves, given as the program of `launch`.
#pragma once

#include "common/model/job.hpp"

namespace clusterctl {

// Starts torchrun once a host, where it forms one world. Throws InputError, with the command to
// use, for a launcher that would form several.
void settle_launcher(JobRequest& request);

}  // namespace clusterctl

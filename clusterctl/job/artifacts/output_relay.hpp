// What the commands that follow a job do about its --output.
#pragma once

#include "clusterctl/job/state/view.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// Runs `watching`, and meanwhile brings the checkpoints that the hosts cannot send.
Task<> relay_during(Task<> watching, Fleet& fleet, JobView job);

// For a job that has ended. Says where its output is, or why not, and then returns false.
Task<bool> conclude_output(Fleet& fleet, const JobView& job);

}  // namespace clusterctl

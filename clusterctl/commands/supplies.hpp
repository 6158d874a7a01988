// The steps of a job's start and end that concern its image, channels and --output.
#pragma once

#include "clusterctl/commands/flags.hpp"
#include "clusterctl/commands/inputs.hpp"
#include "clusterctl/jobs/view.hpp"
#include "clusterctl/plan/choice.hpp"

namespace clusterctl {

// Has the hosts that the job may use pull its image. False if none of them lacked it.
Task<bool> pull_where_missing(Fleet& fleet, const Reports& reports, const JobRequest& request);

// Stages the channels on those hosts, and notes in `request` where the trainer's data is and who
// is to send the output.
Task<std::vector<Choice>> supply_hosts(Fleet& fleet, std::vector<size_t> hosts, JobRequest& request,
                                       const JobInputs& inputs, bool dry_run);

// Runs `attendance`, and meanwhile brings the checkpoints that the hosts cannot send.
Task<> relay_during(Task<> attendance, Fleet& fleet, JobView job);

// For a job that has ended. Says where its output is, or why not, and then returns false.
Task<bool> conclude_output(Fleet& fleet, const JobView& job);

}  // namespace clusterctl

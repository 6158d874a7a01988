// This machine's part in --output: all that the hosts cannot send by themselves.
#pragma once

#include "clusterctl/job/state/find.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/generations/mirror.hpp"

namespace clusterctl {

Mirror mirror_of(const Job& job, Variables aws_settings);

// Writes job.json there, so that a place that cannot be written is known before the job, not after.
// Throws InputError.
Task<> claim_output(Job job, std::string status_json, Variables aws_settings);

// Brings each new generation. Runs until it is cancelled.
Task<> relay_checkpoints(Fleet& fleet, JobView job, Variables aws_settings, Teller tell);

// For a job that has ended. Throws Error unless its archives and files are then in their place.
Task<> finish_output(Fleet& fleet, JobView job, Variables aws_settings);

}  // namespace clusterctl

// A job's secrets, whose values are kept out of every message.
#pragma once

#include "common/model/job.hpp"

namespace clusterctl {

// Makes secrets of such variables. Their values stay in this process, for `read_secrets`.
void withhold_secrets(JobRequest& request);

// Throws InputError for one among the words that every host would show in `ps`.
void refuse_secret_arguments(const JobRequest& request);

// From the request's files, and then from our own environment. Throws InputError.
Variables read_secrets(const JobRequest& request);

// The job's settings for aws. Whoever only waits for it may lack its secrets, and has their own.
Variables settings_at_hand(const JobRequest& request);

}  // namespace clusterctl

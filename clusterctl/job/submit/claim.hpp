// What `resume` does so that a job never runs twice.
#pragma once

#include "clusterctl/job/state/find.hpp"

namespace clusterctl {

// Throws Error if hosts that did not answer could be running the job by themselves.
void require_no_rival(const JobView& job);

// Takes the next attempt's number on the job's hosts that answer, ends members that still wait for
// a supervisor, and waits until no lease of theirs is left. With `is_forced`, the user vouches that
// the other hosts are dead. Returns the job as it then stands. Throws Error.
Task<JobView> claim_next_attempt(Fleet& fleet, JobSearch search, bool is_forced);

}  // namespace clusterctl

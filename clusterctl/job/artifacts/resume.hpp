// What a job's next attempt asks for.
#pragma once

#include "clusterctl/job/plan/placement.hpp"
#include "clusterctl/job/state/find.hpp"

namespace clusterctl {

// The earlier attempt's request, with what `changes` gives anew. Throws
// InputError for a job that cannot be resumed.
JobRequest request_to_resume(const JobView& earlier, const JobRequest& changes);

std::vector<SilentHost> silent_among(const Reports& reports);

// The fleet's hosts that answered, those of the earlier attempt first.
std::vector<size_t> answering_hosts(const Reports& reports, const JobView& earlier);

// The --output may know of an attempt, or of the whole job, that no host does any more.
void add_output_record(const Fleet& fleet, const JobRecord& record, JobSearch& search);

}  // namespace clusterctl

// The files that go to a job's hosts before it starts, and come back from them.
#pragma once

#include "common/model/file_requests.hpp"

namespace clusterctl {

JobFiles list_job_files(const ListJobFiles& request);
// Only what the trainer saved. `log_folder` is its --log-dir, if it has one.
JobFiles list_checkpoints(const std::string& job_id, const std::string& log_folder);
// Throws Error unless it can be read.
void require_file(const std::string& typed);
StoredWeights store_weights(const StoreWeights& request);

}  // namespace clusterctl

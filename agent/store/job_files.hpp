// The files that go to a job's hosts before it starts, and come back from them.
#pragma once

#include "common/model/file_requests.hpp"

namespace clusterctl {

JobFiles list_job_files(const ListJobFiles& request);
void mark_fetched(const MarkFetched& request);
FilePiece read_piece(const ReadFilePiece& request);
StoredWeights store_weights(const StoreWeights& request);

}  // namespace clusterctl

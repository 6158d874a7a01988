// The files of a user's program: its newest generation, and whatever its hosts have besides.
#pragma once

#include "clusterctl/job/artifacts/results.hpp"
#include "common/model/result_requests.hpp"

namespace clusterctl {

struct HostListing {
  size_t host = 0;
  WithText<ResultFolders> files;
};

// In the order of `results.hosts`, from which those that fail move to `results.silent`.
Task<std::vector<HostListing>> list_program_files(Fleet& fleet, const JobView& job,
                                                  Results& results);

void add_program_results(const Fleet& fleet, const JobView& job,
                         const std::vector<HostListing>& listings, const HostStores& stores,
                         const Generation& newest, Results& results);

}  // namespace clusterctl

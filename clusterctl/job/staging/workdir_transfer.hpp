#pragma once

#include "clusterctl/job/staging/snapshot.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// Sends each host what it lacks, and returns how many bytes that was in all.
Task<int64_t> deliver_code(Fleet& fleet, const Code& code, std::vector<size_t> hosts);

// The snapshot with that hash, from the first of `hosts` that has it whole. Throws Error.
Task<Code> retrieve_code(Fleet& fleet, std::string sha256, std::vector<size_t> hosts);

}  // namespace clusterctl

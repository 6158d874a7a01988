// The blobs of every --workdir that came to this host, and each job's own copy of its files.
#pragma once

#include <set>

#include "common/model/code_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

BlobList find_missing_blobs(const FindMissingBlobs& request);
void store_blobs(const BlobPieces& request);
BlobPieces read_blobs(const ReadBlobs& request);
Snapshot read_snapshot(const std::string& sha256);

// Makes the job's copy, unless this or another host has, and returns its folder.
std::string unpack_snapshot(const std::string& job_id, const std::string& sha256);
// Files there that are newer than this were written by the job.
int64_t unpacked_us(const std::string& job_folder);

// Removes the blobs that none of these snapshots has, and returns their size.
int64_t remove_blobs_except(const std::set<std::string>& snapshots);

}  // namespace clusterctl

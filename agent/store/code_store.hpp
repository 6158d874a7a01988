// The blobs of every --workdir that came to this host, and each job's own copy of its files.
#pragma once

#include <sys/stat.h>

#include <set>

#include "common/model/code_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

BlobList find_missing_blobs(const FindMissingBlobs& request);
void store_blobs(const BlobPieces& request);
BlobPieces read_blobs(const ReadBlobs& request);
Snapshot read_snapshot(const std::string& sha256);

// Makes the job's copy, unless this or another host has, and returns its folder. A copy of another
// snapshot is brought up to date, and keeps all that the job wrote. Missing files are put back.
std::string unpack_snapshot(const std::string& job_id, const std::string& sha256);
// The same, for whichever snapshot the copy was made from.
void unpack_again(const std::string& job_id);
// The hash of that one; empty if there is none.
std::string unpacked_snapshot(const std::string& job_folder);
// Moves a folder of blobs into the store, and stores their snapshot. Returns its hash.
std::string adopt_blobs(const std::string& folder, const Snapshot& snapshot);
// Those of the snapshot that the job's copy was last made from. None if that is not known.
std::vector<SnapshotFile> unpacked_files(const std::string& job_folder);
bool is_as_shipped(const SnapshotFile& file, const std::string& path, const struct stat& info);

// Removes the blobs that none of these snapshots has, and returns their size.
int64_t remove_blobs_except(const std::set<std::string>& snapshots);

}  // namespace clusterctl

// Which host has which of a job's logs, and of the trainer's files.
#pragma once

#include <set>

#include "clusterctl/job/state/find.hpp"
#include "common/model/file_requests.hpp"

namespace clusterctl {

struct HeldFile {
  size_t host = 0;  // Its place in the fleet.
  JobFile file;
  int64_t run = 0;  // Of the checkpoints on that host.
};

struct ArtifactIndex {
  std::vector<HeldFile> files;  // The highest number first, and then in the fleet's order.
  std::vector<SilentHost> silent;
  std::set<size_t> knowing;  // The hosts that have a folder of the job.

  std::vector<HeldFile> of_kind(FileKind kind) const;
};

// Asks every host that answered the search, since earlier attempts may have run anywhere.
Task<ArtifactIndex> list_artifacts(Fleet& fleet, const JobSearch& search);

}  // namespace clusterctl

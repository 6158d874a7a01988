// Which host has which of a job's files.
#pragma once

#include "clusterctl/jobs/find.hpp"
#include "common/model/file_requests.hpp"

namespace clusterctl {

struct HeldFile {
  size_t host = 0;  // Its place in the fleet.
  JobFile file;
  int64_t run = 0;  // Of the checkpoints on that host.
  bool was_fetched = false;
};

struct Holdings {
  std::vector<HeldFile> files;  // The highest number first, and then in the fleet's order.
  std::vector<SilentHost> silent;

  std::vector<HeldFile> of_kind(FileKind kind) const;
};

// Asks every host that answered the search, since earlier attempts may have run anywhere.
Task<Holdings> list_holdings(Fleet& fleet, const JobSearch& search);

// Lets `clean` remove these files without asking. A host that does not hear of it will have it ask.
Task<> mark_fetched(Fleet& fleet, std::string job_id, const Holdings& holdings);

}  // namespace clusterctl

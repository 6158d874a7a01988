// Copies changed files into the store, since the job may write over them at any time.
#pragma once

#include "agent/job/files/tracker.hpp"
#include "common/generations/content_store.hpp"

namespace clusterctl {

struct Capture {
  std::vector<CapturedFile> files;  // By name.
  FileChanges folder_changes;
  Strings stored;        // The paths of new content, which is not synced.
  bool is_whole = true;  // No file changed while it was copied.

  std::string encode_changes() const;
};

// Files that are as `earlier` found them are not copied again. Throws Error.
Task<Capture> capture_changes(const Tracker& tracker, ContentStore store, Capture earlier);

// Runs work that waits for the disk. Throws Error once that has taken far too long for its bytes.
Task<> await_disk(int64_t bytes, std::function<void()> work);

}  // namespace clusterctl

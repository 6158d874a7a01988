// Makes this host's folders match a generation. A file that the generation lacks is moved to
// jobs/ID/set-aside/attempt-A/, unless the job itself has replaced or removed it on another host.
#pragma once

#include "agent/job/files/tracker.hpp"
#include "common/generations/content_store.hpp"

namespace clusterctl {

struct RestorePlan {
  std::map<std::string, KnownFile> known;  // What stays as it is.
  Strings to_set_aside;
  Strings to_remove;
  FileVersions to_copy;
  FileVersions to_compare;  // Touched, and perhaps the same after all. Otherwise they are copied.
  Strings folders;          // To remove if they are empty then.
  bool keeps_touched = false;

  bool changes_nothing() const;
};

// `wanted` has one version of each name. What an attempt that was given up wrote `is_abandoned`.
RestorePlan plan_restore(const Tracker& tracker, FileVersions wanted, const RestoreFiles& request,
                         bool is_abandoned);

// Needs the content of `to_copy` and `to_compare` in the store. Blocks, and throws Error.
void apply_restore(RestorePlan& plan, const JobFolders& folders, const ContentStore& store,
                   const std::string& set_aside_folder);

}  // namespace clusterctl

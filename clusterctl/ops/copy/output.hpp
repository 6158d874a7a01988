#pragma once

#include "clusterctl/ops/copy/host_copy.hpp"
#include "clusterctl/ui/progress.hpp"

namespace clusterctl {

// One row for hosts that fared alike. A dry run names what would change.
void show_copies(const std::vector<HostCopy>& copies, bool is_push, bool dry_run);

std::string copy_progress(const std::vector<HostCopy>& copies, double seconds);

struct CopyDisplay {
  bool is_push = true;
  bool dry_run = false;
  bool as_json = false;
};

// `show_progress_of` for work that fills `copies`, which it then shows.
Task<bool> show_progress_of_copies(Task<> work, NoteBoard& notes,
                                   const std::vector<HostCopy>& copies, CopyDisplay display);

}  // namespace clusterctl

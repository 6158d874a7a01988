// Where the entries of a manifest go, and on what terms.
#pragma once

#include "common/os/ownership.hpp"
#include "common/transfer/manifest.hpp"

namespace clusterctl {

struct Target {
  std::string folder;
  std::string new_name;   // For the one entry at the top.
  std::string link_dest;  // A folder whose equal files are linked instead of sent.
  std::optional<int> file_mode;
  std::optional<Owner> owner;
  bool keeps_modes = false;
  bool trusts_sender = true;  // If not, no link is followed, and no set-id bit kept.
  // A file that changes meanwhile is left out, and the rest arrives.
  bool goes_past_faults = false;

  std::string path_of(const Entry& entry) const;
  // Where a file is written until it is whole.
  std::string part_of(const Entry& entry) const;
  int mode_of(const Entry& entry, std::optional<mode_t> old_mode = {}) const;
};

// `destination` is the copy's own name, unless the copy must or evidently should go inside it. A
// second push always chooses as the first did.
Target choose_target(const Manifest& manifest, const std::string& destination, bool goes_inside);

// The entry that holds all others, or is the only one. Null if there are several at the top.
const Entry* only_top_entry(const Manifest& manifest);

}  // namespace clusterctl

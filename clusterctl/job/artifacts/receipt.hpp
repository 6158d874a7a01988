// What `fetch` has written in a folder, so that it brings only what has changed and replaces only
// its own. DIR/.clusterctl-fetch/receipt has a line with its format and the job's id, and then a
// record for each file. Of two with one name, the later counts.
#pragma once

#include "common/generations/generation.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

struct ReceiptEntry {
  // With the size and time that it has here, and the hash that it had on its host.
  FileVersion file;
  int64_t stamp = 0;  // On its host.
  std::pair<int64_t, int64_t> recency;
};

class Receipt {
public:
  // Makes the folder. Throws InputError rather than let one job's results join another's.
  Receipt(std::string folder, const std::string& job_id);

  const std::string& folder() const { return folder_; }
  // Null unless the file is still as `fetch` left it.
  const ReceiptEntry* find(const std::string& name) const;
  std::unique_ptr<AtomicFile> make_draft() const;
  // To be called before the file gets its name, from `path`.
  void add(ReceiptEntry entry, const std::string& path);
  // Waits until all is on the disk.
  void finish();

private:
  std::string folder_;
  std::string head_;
  Fd lock_;
  Fd journal_;
  std::map<std::string, ReceiptEntry> entries_;
  Strings unsynced_;
};

// Takes from the names of files below `folder` those that `fetch` or --output put there.
void leave_out_results(const std::string& folder, Strings& names);

}  // namespace clusterctl

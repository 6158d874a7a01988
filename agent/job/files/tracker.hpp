// Knows which of this host's files differ from the last generation, and whether one is being
// written. The kernel tells it, so files that do not change cost nothing. Where it cannot, folders
// are read again and again, for a two-hundredth of the time.
#pragma once

#include <set>

#include "agent/job/files/changes.hpp"
#include "agent/job/files/folder_watch.hpp"
#include "agent/job/files/job_folders.hpp"
#include "agent/job/files/messages.hpp"
#include "common/async/group.hpp"

namespace clusterctl {

// A file that is as the last generation has it, or as the --workdir does.
struct KnownFile {
  ContentHash hash{};
  int64_t bytes = 0;
  int64_t stamp = 0;
  int mode = 0;
  bool is_own = false;  // It was written here, and not restored.
  bool is_code = false;
  bool is_log = false;
};

struct TouchedFile {
  Deadline first;
  Deadline opened;
  Deadline modified;
  Deadline last;
  int64_t event = 0;  // The number of its last.
  int64_t stamp = 0;  // When its folder was last read.
  int writes = 0;
  bool is_open = false;
  bool is_log = false;
  bool is_new = true;  // False for a log that is open, and has not grown.
};

struct CapturedFile {
  FileChange change;
  int64_t stamp = 0;
  int64_t event = 0;
  bool has_changed = true;  // Not so if, say, only its count of links has changed.
};

// Such a file is a log from the start. Another becomes one by staying open.
bool has_log_name(std::string_view name);

class Tracker {
public:
  // `index` is what `encode_index` last gave.
  Tracker(JobFolders folders, Strings shared, std::string_view index);

  const JobFolders& folders() const { return folders_; }
  const std::map<std::string, KnownFile>& known() const { return known_; }
  const std::map<std::string, TouchedFile>& touched() const { return touched_; }
  const std::set<std::string>& subfolders() const { return subfolders_; }
  // Folders that were removed or renamed.
  FileChanges folder_changes() const;

  // Takes in all that has happened. `reads_shared` makes that true of shared folders too.
  Task<> catch_up(bool reads_shared = false);
  WriteActivity activity();

  // A generation has these files now, and so many of the folders' changes.
  void commit(const std::vector<CapturedFile>& files, size_t folder_changes);
  // After a restore: only these files are known, and no change is under way.
  Task<> start_over(std::map<std::string, KnownFile> known, bool reads_all);
  std::string encode_index() const;

private:
  Task<> follow_events();
  Task<> read_unwatched();
  void take(const FolderEvent& event);
  void take_of_folder(const FolderEvent& event);
  void read_folder(const std::string& name);
  void compare(const std::string& name, const struct stat& info);
  void forget_folder(const std::string& name);
  void forget_file(const std::string& name);
  TouchedFile& touch(const std::string& name);
  void classify(const std::string& name, TouchedFile& file) const;

  JobFolders folders_;
  Strings shared_;
  FolderWatch watch_;
  std::map<std::string, KnownFile> known_;
  std::map<std::string, TouchedFile> touched_;
  FileChanges folder_changes_;
  std::pair<uint32_t, std::string> moved_folder_;  // With its event's cookie.
  std::set<std::string> subfolders_;
  std::set<std::string> unwatched_;
  std::set<std::string> unread_;
  std::set<std::string> saved_patterns_;
  std::set<std::string> touched_patterns_;
  int64_t events_ = 0;
  int64_t save_events_ = 0;
  Deadline last_change_;
  Deadline last_novelty_;
  Deadline last_reading_;  // Of the unwatched folders.
  TaskGroup tasks_;
};

}  // namespace clusterctl

// What hosts did to a job's files since the last generation, and the next one that results.
#pragma once

#include "common/async/loop.hpp"
#include "common/generations/generation.hpp"

namespace clusterctl {

enum class ChangeKind { written, removed, folder_removed, folder_renamed };
// What a file's own format says of it.
enum class Wholeness { unknown, whole, cut_short };

struct FileChange {
  ChangeKind kind = ChangeKind::written;
  FileVersion file;        // Unless it is `written`, only the name and the place.
  std::string new_name;    // Of a folder.
  ContentHash replaces{};  // What that host had under the name.
  int writes = 1;          // How often it was closed after writing.
  Deadline first;
  Deadline last;
  bool was_left_open = false;  // For a while after its last write.
  Wholeness wholeness = Wholeness::unknown;

  bool is_part_of_save() const { return kind == ChangeKind::written && !file.is_log; }
};

using FileChanges = std::vector<FileChange>;

// Times travel as ages.
void append_change(std::string& text, const FileChange& change, Deadline now);
void add_changes(FileChanges& changes, std::string_view text, int place, Deadline now);

// The files as one shared folder would have them. When a host removes or renames a folder, what the
// others wrote there goes along, and `changes` is rewritten to say so.
FileVersions apply_changes(FileVersions files, FileChanges& changes, int generation);

// A name with "#" for each number, which the files of successive saves have in common.
std::string pattern_of(std::string_view name);

}  // namespace clusterctl

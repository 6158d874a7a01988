#pragma once

#include <set>

#include "common/generations/generation.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

using ByteSink = std::function<void(std::string_view)>;

// Gives `sink` a file from its start, up to its end or `max_bytes`, and returns their hash. Throws
// Error.
ContentHash read_hashing(const Fd& file, const ByteSink& sink, int64_t max_bytes = INT64_MAX);

// Nothing unless a regular file is there, and can be opened. Throws Error.
std::optional<ContentHash> hash_of_file(const std::string& path);

// A folder of files that are named by the hash of their content, and never change.
class ContentStore {
public:
  explicit ContentStore(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  std::string path_of(const ContentHash& hash) const { return folder_ + "/" + hex_of(hash); }
  bool has(const FileVersion& file) const;
  // One version for each content that it does not have.
  FileVersions lacking(FileVersions files) const;

  // Throws Error unless these fit, and leave as much again for the job's own copy or its next save.
  void require_room(int64_t bytes) const;
  // Makes the folder. The caller commits the draft under `path_of` its content.
  std::unique_ptr<AtomicFile> make_draft() const;
  // Throws Error if the content is absent or damaged, and then no longer has it.
  void read(const FileVersion& file, const ByteSink& sink) const;
  // Writes it as a file or a link, with its mode and time. Not synced.
  void copy_out(const FileVersion& file, const std::string& path) const;

  // Drafts go too, so nothing may be writing here.
  void keep_only(const std::set<ContentHash>& hashes) const;

private:
  std::string folder_;
};

int64_t total_bytes(const FileVersions& files);

}  // namespace clusterctl

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/os/fd.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// At most the first `most_bytes`. Nothing, with errno set, when the file cannot be read.
std::optional<std::string> read_file(const std::string& path,
                                     size_t most_bytes = size_t{64} << 20U);

// A file that is synced and takes the name `path` when it is committed, and otherwise disappears.
// So a reader sees the old content or the new. Each call throws Error when it fails.
class DraftFile {
public:
  static constexpr int for_owner = 0600;
  static constexpr int by_umask = 0666;

  DraftFile(const std::string& path, int mode);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void append(std::string_view bytes);
  void commit();

private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string draft_;
  Fd file_;
};

// The same in one call.
void replace_file(const std::string& path, std::string_view content,
                  int mode = DraftFile::for_owner);

// The same for a file that the user named, which may also be a link, a pipe or /dev/stdout.
void write_result(const std::string& path, std::string_view content);

// Makes the folder and its missing parents, for their owner only. False, with errno set, on
// failure.
bool make_private_folders(const std::string& path);

// Held until it is closed. None while another process holds it. Throws Error.
Fd try_lock(const std::string& path);

// Sorted names, without "." and "..". Empty when the folder cannot be read.
Strings list_folder(const std::string& path);
// The regular files at any depth, as sorted relative paths. Links are not followed.
Strings files_below(const std::string& folder);
Strings glob_paths(const std::string& pattern);

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
bool is_executable(const std::string& path);
// Whether it is a folder like /tmp, where each user may remove only their own.
bool is_open_to_all(const std::string& path);

struct FileFacts {
  int64_t bytes = -1;  // Unless it is a regular file.
  int64_t modified_us = 0;
  uint64_t inode = 0;
};
FileFacts examine_file(const std::string& path);

std::string parent_folder(const std::string& path);
// With every link resolved; the path itself when that fails.
std::string real_path(const std::string& path);
// Replaces a leading "~".
std::string expand_home(const std::string& path, const std::string& home);
// The same, and a relative path counts from there too, as it does for a job's ranks.
std::string from_home(const std::string& path, const std::string& home);
// The full path of `name` in a list such as $PATH, or an empty string.
std::string find_program(std::string_view name, std::string_view search_path);

// A private folder that is removed, with its content, along with this object.
class TemporaryFolder {
public:
  // In the first of `parents` that takes it.
  explicit TemporaryFolder(const Strings& parents);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

private:
  std::string path_;
  Fd lock_;
};

}  // namespace clusterctl

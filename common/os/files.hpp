#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/text/strings.hpp"

namespace clusterctl {

// At most the first `most_bytes`. Nothing, with errno set, when the file cannot be read.
std::optional<std::string> read_file(const std::string& path,
                                     size_t most_bytes = size_t{64} << 20U);

// Writes, syncs, then renames, so that a reader sees the old content or the new.
void replace_file(const std::string& path, std::string_view content);

// Makes the folder and its missing parents, for their owner only. False, with errno set, on
// failure.
bool make_private_folders(const std::string& path);

// Sorted names, without "." and "..". Empty when the folder cannot be read.
Strings list_folder(const std::string& path);
Strings glob_paths(const std::string& pattern);

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
bool is_executable(const std::string& path);

std::string parent_folder(const std::string& path);
// With every link resolved; the path itself when that fails.
std::string real_path(const std::string& path);
// Replaces a leading "~".
std::string expand_home(const std::string& path, const std::string& home);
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
};

}  // namespace clusterctl

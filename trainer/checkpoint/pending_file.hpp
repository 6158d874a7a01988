#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "common/text/error.hpp"

namespace clusterctl::trainer {

// A file that takes the name `path` when it is committed, and otherwise disappears. So a reader
// never sees half of it. Each call throws Error when it fails.
class PendingFile {
public:
  explicit PendingFile(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void append(std::string_view bytes);
  void overwrite(std::size_t offset, std::string_view bytes);
  // The content is on the disk before the name is.
  void commit();

private:
  Error failure(const std::string& reason) const;

  std::filesystem::path path_;
  std::string draft_;
  int fd_ = -1;
  std::size_t size_ = 0;
};

void write_whole_file(const std::filesystem::path& path, std::string_view content);
std::string read_whole_file(const std::filesystem::path& path);

// Makes the names in a folder survive a power cut, where its filesystem can.
void sync_folder(const std::filesystem::path& folder);

}  // namespace clusterctl::trainer

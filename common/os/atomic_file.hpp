// The trainer shares this, so it uses nothing that needs <format>.
#pragma once

#include "common/os/fd.hpp"

namespace clusterctl {

// How the name of a file begins until it is whole.
inline constexpr std::string_view part_prefix = ".clusterctl-part-";

// A file that is synced and takes the name `path` when it is committed, and otherwise disappears.
// So a reader sees the old content or the new. Each call throws SystemError when it fails.
class AtomicFile {
public:
  static constexpr int for_owner = 0600;
  static constexpr int by_umask = 0666;

  AtomicFile(const std::string& path, int mode);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes);
  void overwrite(int64_t offset, std::string_view bytes);
  // Some filesystems keep neither.
  void set_attributes(int mode, int64_t modified_us);
  void commit();
  // Under any name on the same filesystem, and leaving the wait for the disk to `sync_files`.
  void commit_unsynced(const std::string& path);
  const Fd& draft() const { return file_; }
  int64_t size() const { return bytes_; }
  const std::string& draft_path() const { return draft_; }

private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string draft_;
  Fd file_;
  int64_t bytes_ = 0;
};

// Makes `path` a link, in place of any file or link. Throws Error.
void replace_link(const std::string& path, const std::string& target);

// Writes an AtomicFile in one call.
void replace_file(const std::string& path, std::string_view content,
                  int mode = AtomicFile::for_owner);

}  // namespace clusterctl

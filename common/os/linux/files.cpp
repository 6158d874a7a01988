#include "common/os/portable.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>

namespace clusterctl {

int64_t modified_us_of(const struct stat& info) {
  return info.st_mtim.tv_sec * 1'000'000 + info.st_mtim.tv_nsec / 1000;
}

int64_t stamp_of(const struct stat& info) {
  uint64_t stamp = 0;
  for (const int64_t part : {static_cast<int64_t>(info.st_ino), info.st_size, info.st_mtim.tv_sec,
                             info.st_mtim.tv_nsec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec}) {
    stamp = (stamp ^ (stamp >> 29U) ^ static_cast<uint64_t>(part)) * 0x9E3779B97F4A7C15U;
  }
  return static_cast<int64_t>(stamp >> 1U) | 1;
}

// The kernel grants a read lease only while nobody can write. NFS refuses one for other reasons
// too.
std::optional<bool> is_open_for_writing(const Fd& file) {
  struct statfs mount{};
  if (::fstatfs(file.get(), &mount) != 0 || mount.f_type == NFS_SUPER_MAGIC) return std::nullopt;
  // A writer that comes meanwhile would otherwise end us with SIGIO.
  ::fcntl(file.get(), F_SETSIG, SIGURG);
  if (::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) {
    return errno == EAGAIN ? std::optional(true) : std::nullopt;
  }
  ::fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

void start_writeback(const Fd& file, int64_t offset, int64_t bytes) {
  ::sync_file_range(file.get(), offset, bytes, SYNC_FILE_RANGE_WRITE);
}

void sync_filesystem(const std::string& path) {
  const Fd place(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (place && ::syncfs(place.get()) != 0) {
    throw_errno("cannot write " + path + " to the disk", "free some space there");
  }
}

}  // namespace clusterctl

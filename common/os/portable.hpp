// Calls that each system spells differently. They are defined in linux/ and macos/.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <optional>

#include "common/os/fd.hpp"

namespace clusterctl {

// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

int64_t modified_us_of(const struct stat& info);
// A number that changes whenever the file does, even if its time is then set back.
int64_t stamp_of(const struct stat& info);

// Whether some process has the file open for writing. Nothing where the filesystem cannot tell.
std::optional<bool> is_open_for_writing(const Fd& file);

// Has the kernel start to write that part to the disk, so that a later sync finds little to do.
void start_writeback(const Fd& file, int64_t offset, int64_t bytes);
// Waits until all that was written to the filesystem of `path` is on its disk. Throws Error.
void sync_filesystem(const std::string& path);

// Counts time asleep too.
int64_t since_boot_us();

// Children inherit neither. Both are empty, with errno set, on failure.
Fd open_nonblocking_socket(int family);
Fd accept_socket(int listener);

}  // namespace clusterctl

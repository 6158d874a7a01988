#include <fcntl.h>
#include <mach-o/dyld.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <ctime>

#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Not in one step as on Linux, but `spawn` passes on only the descriptors that it is given.
Fd uninherited(int descriptor) {
  if (descriptor >= 0) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return Fd(descriptor);
}

}  // namespace

int64_t modified_us_of(const struct stat& info) {
  return info.st_mtimespec.tv_sec * 1'000'000 + info.st_mtimespec.tv_nsec / 1000;
}

int64_t stamp_of(const struct stat& info) {
  const std::string state =
      format_text("{} {} {} {} {}", info.st_ino, info.st_size, modified_us_of(info),
                  info.st_ctimespec.tv_sec, info.st_ctimespec.tv_nsec);
  return static_cast<int64_t>(std::hash<std::string>()(state) >> 1U) | 1;
}

std::optional<bool> is_open_for_writing(const Fd& /*file*/) {
  return std::nullopt;
}

void start_writeback(const Fd& /*file*/, int64_t /*offset*/, int64_t /*bytes*/) {}

void sync_filesystem(const std::string& path) {
  if (const int failure = ::sync_volume_np(path.c_str(), SYNC_VOLUME_WAIT); failure != 0) {
    errno = failure;
    throw_errno("cannot write " + path + " to the disk", "free some space there");
  }
}

int64_t since_boot_us() {
  return static_cast<int64_t>(::clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW) / 1000);
}

std::string boot_id() {
  char id[64] = {};
  size_t size = sizeof id - 1;
  ::sysctlbyname("kern.bootsessionuuid", id, &size, nullptr, 0);
  return id;
}

std::string own_program_path() {
  char path[PATH_MAX] = {};
  uint32_t size = sizeof path;
  ::_NSGetExecutablePath(path, &size);
  return real_path(path);
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  ::arc4random_buf(bytes.data(), count);
  return bytes;
}

// Its allocator keeps large buffers by itself.
void keep_freed_memory() {}

FdPair make_pipe() {
  int ends[2];
  if (::pipe(ends) != 0) throw_errno("cannot make a pipe");
  return {uninherited(ends[0]), uninherited(ends[1])};
}

FdPair make_socket_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) throw_errno("cannot make a socket pair");
  return {uninherited(ends[0]), uninherited(ends[1])};
}

Fd open_nonblocking_socket(int family) {
  Fd socket = uninherited(::socket(family, SOCK_STREAM, 0));
  if (socket) ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return socket;
}

Fd accept_socket(int listener) {
  return uninherited(::accept(listener, nullptr, nullptr));
}

}  // namespace clusterctl

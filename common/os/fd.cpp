#include "common/os/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace clusterctl {

Fd& Fd::operator=(Fd&& other) noexcept {
  const Fd previous(std::exchange(number_, other.release()));
  return *this;
}

Fd::~Fd() {
  if (number_ >= 0) ::close(number_);
}

Fd private_copy_of(int fd) {
  return Fd(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

Fd open_without_waiting(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
}

std::string read_range(const Fd& file, int64_t offset, int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), count, offset)));
  return bytes;
}

SystemError::SystemError(int code, const std::string& action, const std::string& fix)
    : Error(action + ": " + std::strerror(code),
            code == EMFILE ? "raise the open-file limit (ulimit -n)" : fix),
      code_(code) {}

void throw_errno(const std::string& action, const std::string& fix) {
  const int code = errno;
  throw SystemError(code, action, fix);
}

}  // namespace clusterctl

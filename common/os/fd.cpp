#include "common/os/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/text/error.hpp"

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

FdPair make_pipe() {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

FdPair make_socket_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw_errno("cannot make a socket pair");
  }
  return {Fd(ends[0]), Fd(ends[1])};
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

std::string read_range(const Fd& file, int64_t offset, int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), count, offset)));
  return bytes;
}

void throw_errno(const std::string& action, const std::string& fix) {
  const int code = errno;
  throw Error(action + ": " + std::strerror(code),
              code == EMFILE ? "raise the open-file limit (ulimit -n)" : fix);
}

}  // namespace clusterctl

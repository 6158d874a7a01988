#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl {

// Owns a file descriptor.
class Fd {
public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

private:
  int number_ = -1;
};

struct FdPair {
  Fd ours;
  Fd theirs;
};

// A duplicate that children do not inherit.
Fd private_copy_of(int fd);

// We read from `ours` what is written to `theirs`.
FdPair make_pipe();
FdPair make_socket_pair();

// Waits as long as it takes. False, with errno set, when not all could be written.
bool write_all(int fd, std::string_view bytes);

// For reading. It follows no link, and does not wait for the writer of a pipe. Sets errno.
Fd open_without_waiting(const std::string& path);

// Up to `count` bytes; fewer at the end of the file or on failure.
std::string read_range(const Fd& file, int64_t offset, int64_t count);

// A failed system call.
class SystemError : public Error {
public:
  SystemError(int code, const std::string& action, const std::string& fix);

  int code() const { return code_; }

private:
  int code_;
};

// Throws a SystemError: "`action`: " followed by what errno says.
[[noreturn]] void throw_errno(const std::string& action, const std::string& fix = {});

}  // namespace clusterctl

#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "common/async/group.hpp"

namespace clusterctl {

// Bytes in both directions. One read and one write may be under way at a time.
class Stream {
public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Some bytes; none once the stream has ended or broken.
  virtual Task<std::string> read() = 0;
  // Throws Error when the stream has broken.
  virtual Task<> write(std::string bytes) = 0;
  // The end of what the program at the far end wrote to its standard error, if there is one.
  virtual std::string error_output() const { return {}; }
};

class FdStream : public Stream {
public:
  explicit FdStream(Fd fd) : descriptor_(std::move(fd)) {}

  Task<std::string> read() override;
  Task<> write(std::string bytes) override;
  int fd() const { return descriptor_.fd(); }
  Wait writable() { return descriptor_.writable(); }

private:
  AsyncFd descriptor_;
};

// Appends `bytes`, keeping only as much of the end as an error message can use.
void keep_error_tail(std::string& kept, std::string_view bytes);
// The same with all that comes out of a pipe.
Task<> read_error_tail(Fd pipe, std::string& kept);

// Lets callers write without waiting: a task of its own feeds the stream, in order.
class Outbox {
public:
  explicit Outbox(Stream& stream);

  // Does nothing once the stream has broken.
  void push(std::string_view bytes);
  // The same, without copying them.
  void hand_over(std::string bytes);
  // Waits until at most `max_bytes` are unsent. Throws when the stream has broken.
  Task<> drain(size_t max_bytes = 0);

private:
  Task<> feed(Stream& stream);

  std::deque<std::string> queued_;
  size_t unsent_ = 0;
  bool broken_ = false;
  Event changed_;
  TaskGroup feeder_;
};

}  // namespace clusterctl

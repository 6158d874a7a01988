#include "common/async/stream.hpp"

#include <unistd.h>

#include <cerrno>

namespace clusterctl {
namespace {

constexpr size_t batch_bytes = 65536;

}  // namespace

Task<std::string> FdStream::read() {
  // There is one thread, and the bytes are copied out before the next wait.
  static char buffer[65536];
  // Without this, a stream that is always ready would starve the rest of the loop.
  co_await yield();
  while (true) {
    const ssize_t got = ::read(fd(), buffer, sizeof buffer);
    if (got >= 0) co_return std::string(buffer, got);
    if (errno != EAGAIN && errno != EINTR) co_return std::string();
    co_await descriptor_.readable();
  }
}

Task<> FdStream::write(std::string bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(fd(), rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EAGAIN || errno == EINTR) {
      co_await descriptor_.writable();
    } else {
      throw_errno("the connection broke");
    }
  }
}

void keep_error_tail(std::string& kept, std::string_view bytes) {
  constexpr size_t max_bytes = 8192;
  kept += bytes;
  if (kept.size() > max_bytes) kept.erase(0, kept.size() - max_bytes);
}

Task<> read_error_tail(Fd pipe, std::string& kept) {
  FdStream stream(std::move(pipe));
  while (true) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) break;
    keep_error_tail(kept, bytes);
  }
}

Outbox::Outbox(Stream& stream) {
  feeder_.spawn(feed(stream));
}

void Outbox::push(std::string_view bytes) {
  if (broken_) return;
  if (queued_.empty() || queued_.back().size() >= batch_bytes) queued_.emplace_back();
  queued_.back() += bytes;
  unsent_ += bytes.size();
  changed_.notify();
}

void Outbox::hand_over(std::string bytes) {
  if (broken_ || bytes.size() < batch_bytes) return push(bytes);
  unsent_ += bytes.size();
  queued_.push_back(std::move(bytes));
  changed_.notify();
}

Task<> Outbox::drain(size_t max_bytes) {
  while (unsent_ > max_bytes && !broken_) co_await changed_.wait();
  if (broken_) throw Error("the connection broke");
}

Task<> Outbox::feed(Stream& stream) {
  while (!broken_) {
    while (queued_.empty()) co_await changed_.wait();
    std::string batch = std::move(queued_.front());
    queued_.pop_front();
    const size_t size = batch.size();
    try {
      co_await stream.write(std::move(batch));
      unsent_ -= size;
    } catch (const Error&) {
      broken_ = true;
    }
    changed_.notify();
  }
}

}  // namespace clusterctl

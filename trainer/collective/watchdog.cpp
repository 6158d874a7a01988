#include "trainer/collective/watchdog.hpp"

namespace clusterctl::trainer {

Watchdog::Watchdog(std::chrono::duration<double> timeout, Failure failure)
    : timeout_(std::chrono::duration_cast<Clock::duration>(timeout)),
      failure_(std::move(failure)),
      thread_([this] { watch(); }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  stopping_.notify_one();
  thread_.join();
}

void Watchdog::arm() {
  const std::lock_guard lock(mutex_);
  deadline_ = Clock::now() + timeout_;
}

void Watchdog::disarm() {
  const std::lock_guard lock(mutex_);
  deadline_.reset();
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (deadline_ && Clock::now() >= *deadline_) exit_with(failure_);
    // A deadline that is set during this sleep falls after it, so `arm` need wake nobody.
    stopping_.wait_until(lock, deadline_.value_or(Clock::now() + timeout_));
  }
}

}  // namespace clusterctl::trainer

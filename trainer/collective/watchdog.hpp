#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {

// Ends the process with `failure` if it stays armed for `timeout`: a deadline for calls that
// cannot be interrupted.
class Watchdog {
public:
  Watchdog(std::chrono::duration<double> timeout, Failure failure);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void arm();  // Starts the time from scratch.
  void disarm();

private:
  using Clock = std::chrono::steady_clock;

  void watch();

  Clock::duration timeout_;
  Failure failure_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  std::optional<Clock::time_point> deadline_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace clusterctl::trainer

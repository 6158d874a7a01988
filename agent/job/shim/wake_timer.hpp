#pragma once

#include <cstdint>
#include <ctime>

namespace clusterctl {

// Has the kernel send this process SIGCONT, so that a shim that was stopped still ends its ranks
// when their lease runs out.
class WakeTimer {
public:
  WakeTimer();
  WakeTimer(const WakeTimer&) = delete;
  WakeTimer& operator=(const WakeTimer&) = delete;
  ~WakeTimer();

  // In time since boot.
  void set(int64_t time_ms);

private:
  timer_t timer_{};
  int64_t time_ms_ = 0;
};

}  // namespace clusterctl

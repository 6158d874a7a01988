#include "agent/job/shim/wake_timer.hpp"

#include <csignal>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl {

WakeTimer::WakeTimer() {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGCONT;
  if (::timer_create(CLOCK_BOOTTIME, &event, &timer_) != 0) throw_errno("cannot make a timer");
}

WakeTimer::~WakeTimer() {
  ::timer_delete(timer_);
}

void WakeTimer::set(int64_t time_ms) {
  if (time_ms <= 0 || std::exchange(time_ms_, time_ms) == time_ms) return;
  const itimerspec when{.it_interval = {.tv_sec = 1},
                        .it_value = {time_ms / 1000, time_ms % 1000 * 1'000'000}};
  ::timer_settime(timer_, TIMER_ABSTIME, &when, nullptr);
}

}  // namespace clusterctl

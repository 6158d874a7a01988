#include "trainer/loop/stop_signal.hpp"

#include <atomic>
#include <csignal>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

std::atomic<bool> asked = false;

}  // namespace

void listen_for_stop() {
  std::signal(SIGTERM, [](int) { asked = true; });
}

bool stop_was_asked() {
  return asked;
}

void exit_as_stopped() {
  std::signal(SIGTERM, SIG_DFL);
  if (asked) std::raise(SIGTERM);
  exit_with(Failure("another rank was told to stop", "", FailureClass::peer));
}

}  // namespace clusterctl::trainer

#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <chrono>
#include <memory>
#include <optional>

namespace c10 {
struct Event;
}

namespace clusterctl::trainer {

// A point in time. On a GPU it is when a stream got that far, which is known only later.
class Moment {
public:
  static Moment on_host() { return {}; }
  // By default on the stream that computes. On a CPU it is the same as `on_host`.
  static Moment on(c10::Device device, std::optional<c10::Stream> stream = {});

  bool has_passed() const;
  // Waits until both have passed.
  double seconds_since(const Moment& earlier) const;

private:
  std::chrono::steady_clock::time_point on_host_ = std::chrono::steady_clock::now();
  std::shared_ptr<c10::Event> on_gpu_;
};

}  // namespace clusterctl::trainer

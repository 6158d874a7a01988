#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace c10 {
struct Event;
}

namespace clusterctl::trainer {

enum class Track { steps, compute, exchange, exchange_phases };

// What one rank did when, as events of the Trace Event Format. Any thread may add to it.
class Timeline {
public:
  // On a GPU it is when a stream got that far, which is known only later.
  struct Moment {
    std::chrono::steady_clock::time_point on_host;
    std::shared_ptr<c10::Event> on_gpu;
  };

  // Time 0 is now, so the ranks should make theirs together.
  Timeline(int rank, c10::Device device);

  static Moment on_host() { return {std::chrono::steady_clock::now(), nullptr}; }
  // By default on the stream that computes. Without a GPU it is the same as `on_host`.
  Moment on_device(std::optional<c10::Stream> stream = {}) const;

  // `name` must need no escaping in JSON.
  void add(Track track, std::string name, Moment begin, Moment end);

  // Ends the recording. Each event is followed by a comma.
  std::string take_events();

private:
  struct Span {
    Track track;
    std::string name;
    Moment begin;
    Moment end;
  };

  double microseconds_of(const Moment& moment) const;

  int rank_;
  c10::Device device_;
  Moment origin_;
  std::mutex mutex_;
  std::vector<Span> spans_;
};

// A whole trace file, from the events of every rank.
std::string trace_of(std::string events);

}  // namespace clusterctl::trainer

#include "trainer/collective/timeline.hpp"

#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

namespace clusterctl::trainer {

Timeline::Timeline(int rank, c10::Device device)
    : rank_(rank), device_(device), origin_(on_device()) {
  if (origin_.on_gpu) origin_.on_gpu->synchronize();
  origin_.on_host = on_host().on_host;
}

Timeline::Moment Timeline::on_device(std::optional<c10::Stream> stream) const {
  Moment moment = on_host();
  if (device_.is_cpu()) return moment;
  // LibTorch's own default would switch timing off.
  moment.on_gpu = std::make_shared<c10::Event>(device_.type(), c10::EventFlag::BACKEND_DEFAULT);
  moment.on_gpu->record(stream ? *stream
                               : c10::impl::VirtualGuardImpl(device_.type()).getStream(device_));
  return moment;
}

void Timeline::add(Track track, std::string name, Moment begin, Moment end) {
  const std::lock_guard lock(mutex_);
  spans_.push_back({track, std::move(name), std::move(begin), std::move(end)});
}

double Timeline::microseconds_of(const Moment& moment) const {
  if (!moment.on_gpu) {
    return std::chrono::duration<double, std::micro>(moment.on_host - origin_.on_host).count();
  }
  moment.on_gpu->synchronize();
  return origin_.on_gpu->elapsedTime(*moment.on_gpu) * 1000;
}

std::string Timeline::take_events() {
  constexpr std::array track_names{"steps", "compute", "all-reduce", "all-reduce phases"};
  const std::lock_guard lock(mutex_);
  std::ostringstream json;
  json << std::fixed << std::setprecision(0);
  // Viewers keep 0 for the kernel's idle task, and want no two tracks to share a number.
  const int process = (rank_ + 1) * 10;
  const auto begin_event = [&](char phase, std::size_t track, const std::string& name) {
    json << R"({"ph":")" << phase << R"(","pid":)" << process << R"(,"tid":)" << process + track
         << R"(,"name":")" << name << '"';
  };
  begin_event('M', 0, "process_name");
  json << R"(,"args":{"name":"rank )" << rank_ << "\"}},\n";
  for (std::size_t track = 0; track < track_names.size(); ++track) {
    begin_event('M', track, "thread_name");
    json << R"(,"args":{"name":")" << track_names[track] << "\"}},\n";
  }
  for (const Span& span : std::exchange(spans_, {})) {
    // Rounded first, so that neighbours cannot come to overlap.
    const double begin = std::round(microseconds_of(span.begin));
    const double end = std::round(microseconds_of(span.end));
    begin_event('X', static_cast<std::size_t>(span.track), span.name);
    json << R"(,"ts":)" << begin << R"(,"dur":)" << end - begin << "},\n";
  }
  return json.str();
}

std::string trace_of(std::string events) {
  events.resize(events.rfind(','));
  return "{\"traceEvents\":[\n" + events + "\n]}\n";
}

}  // namespace clusterctl::trainer

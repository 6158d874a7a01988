#include "trainer/collective/timeline.hpp"

#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

namespace clusterctl::trainer {

Timeline::Timeline(int rank, c10::Device device) : rank_(rank), origin_(Moment::on(device)) {}

void Timeline::add(Track track, std::string name, Moment begin, Moment end) {
  const std::lock_guard lock(mutex_);
  spans_.push_back({track, std::move(name), std::move(begin), std::move(end)});
}

double Timeline::microseconds_of(const Moment& moment) const {
  return moment.seconds_since(origin_) * 1e6;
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

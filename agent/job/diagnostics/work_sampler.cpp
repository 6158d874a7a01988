#include "agent/job/diagnostics/work_sampler.hpp"

#include <unistd.h>

#include <set>

#include "agent/job/diagnostics/processes.hpp"

namespace clusterctl {
namespace {

constexpr size_t min_lines = 5;
// Over a longer time, a helper that wakes now and then would be seen at that many too.
constexpr size_t window_samples = 300;
constexpr int64_t samples_a_search = 30;

}  // namespace

void WorkSampler::find_processes() {
  std::map<pid_t, Watched> found;
  for (const Process& process : descendants_of(::getpid(), read_process_tree())) {
    Watched& one = found[process.pid] = std::move(watched_[process.pid]);
    try {
      // It may have become another program since.
      if (process.state == 'R') one.python = Interpreter::of(process.pid);
    } catch (const Error&) {
      one.python.reset();
    }
  }
  watched_ = std::move(found);
}

bool WorkSampler::sample() {
  if (samples_++ % samples_a_search == 0) find_processes();
  bool has_worked = false;
  for (auto& [pid, one] : watched_) {
    if (!one.python) continue;
    const bool runs = read_process(pid).state == 'R';
    one.places.push_back(runs ? one.python->read_innermost_frame() : std::nullopt);
    if (one.places.size() > window_samples) one.places.pop_front();
    if (!runs) continue;
    std::set<std::pair<std::string_view, int>> lines;
    for (const auto& place : one.places) {
      if (place) lines.emplace(place->file, place->line);
    }
    if (lines.size() < min_lines) continue;
    one.places.clear();
    has_worked = true;
  }
  return has_worked;
}

}  // namespace clusterctl

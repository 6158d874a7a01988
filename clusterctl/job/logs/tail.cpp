#include "clusterctl/job/logs/tail.hpp"

#include <algorithm>
#include <list>

#include "clusterctl/job/logs/host_reader.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

struct Origin {
  const TailHost* host;
  int rank;
};

// Bounds our memory, whatever the number of ranks, while always fitting the longest line.
int64_t chunk_bytes_for(size_t sources) {
  constexpr size_t budget = size_t{2} << 20U;
  return static_cast<int64_t>(
      std::clamp(budget / std::max<size_t>(1, sources), 2 * max_log_text, size_t{256} << 10U));
}

TailLine attribute(MergedLine line, const std::vector<Origin>& origins, bool has_ranks) {
  TailLine result{.time_us = line.time_us, .text = std::move(line.text)};
  for (const size_t source : line.sources) {
    const auto& [host, rank] = origins[source];
    if (result.hosts.empty() || result.hosts.back() != host->name)
      result.hosts.push_back(host->name);
    if (has_ranks && rank != launcher_rank) result.ranks.push_back(rank);
  }
  return result;
}

}  // namespace

Task<bool> tail(Fleet& fleet, const TailRequest& request, const TailOutput& output) {
  std::vector<Origin> origins;
  for (const auto& host : request.hosts) {
    for (const int rank : host.ranks) origins.push_back({&host, rank});
  }
  TailState state{
      fleet,          request, output, LineMerger(origins.size()), chunk_bytes_for(origins.size()),
      wall_clock_us()};
  std::list<HostReader> readers;
  TaskGroup tasks;
  size_t first_source = 0;
  for (const auto& host : request.hosts) {
    tasks.spawn(readers.emplace_back(state, host, first_source).run());
    first_source += host.ranks.size();
  }

  // Old lines are held, and all but the last few dropped, until every host has delivered its own.
  bool artifact = request.last_lines && request.path.empty();
  std::deque<TailLine> held;
  for (bool done = false; !done;) {
    co_await state.read_more.wait(after(100ms));
    co_await tasks.join(Clock::now());  // Only to hear of a reader's exception.
    for (auto& reader : readers) reader.give_up_if_left_behind();
    done = std::ranges::all_of(readers, &HostReader::is_done);
    int64_t horizon = INT64_MAX;
    for (const auto& reader : readers) horizon = std::min(horizon, reader.horizon_us());

    std::vector<TailLine> fresh;
    for (auto& line : state.merger.take_until(horizon)) {
      const bool is_old =
          artifact && (line.time_us <= state.started_us || !request.follow) && fresh.empty();
      TailLine attributed = attribute(std::move(line), origins, request.path.empty());
      is_old ? held.push_back(std::move(attributed)) : fresh.push_back(std::move(attributed));
      if (artifact && std::ssize(held) > *request.last_lines) held.pop_front();
    }
    if (artifact && (done || !fresh.empty() || (request.follow && horizon > state.started_us))) {
      artifact = false;
      fresh.insert(fresh.begin(), held.begin(), held.end());
    }
    if (!fresh.empty()) output.lines(fresh);
    state.merged.notify();
  }
  co_return std::ranges::none_of(readers, &HostReader::missed_lines);
}

}  // namespace clusterctl

#include "clusterctl/job/logs/merger.hpp"

#include <algorithm>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t fold_window_us = 2'000'000;
// Roughly what a pending line costs beyond its text.
constexpr size_t line_overhead_bytes = 64;

}  // namespace

void LineMerger::add(size_t source, LogLine line) {
  Source& queue = sources_.at(source);
  // A clock that was set back must not reorder one rank's lines.
  queue.newest_us = line.time_us = std::max(line.time_us, queue.newest_us);
  if (queue.lines.empty()) heads_.emplace(line.time_us, source);
  occurrences_[line.text][source].insert(line.time_us);
  queue.bytes += line.text.size() + line_overhead_bytes;
  queue.lines.push_back(std::move(line));
}

std::vector<MergedLine> LineMerger::take_until(int64_t horizon_us) {
  const auto first_line = [this](size_t source) -> const LogLine& {
    return sources_[source].lines.front();
  };
  std::vector<MergedLine> merged;
  while (!heads_.empty() && heads_.begin()->first <= horizon_us) {
    const LogLine* next = &first_line(heads_.begin()->second);
    std::vector<size_t> duplicates = sources_with_duplicate_of(*next);
    const auto is_behind = [&](size_t source) { return first_line(source).text != next->text; };
    // A source that will say the same in a moment is first allowed to catch up.
    const auto behind = std::ranges::find_if(duplicates, is_behind);
    if (behind != duplicates.end() && !trim(next->text).empty()) {
      next = &first_line(*behind);
      duplicates = sources_with_duplicate_of(*next);
    }
    std::erase_if(duplicates, is_behind);
    merged.push_back({next->time_us, next->text, duplicates});
    for (const size_t source : duplicates) drop_first_line(source);
  }
  return merged;
}

std::vector<size_t> LineMerger::sources_with_duplicate_of(const LogLine& line) const {
  std::vector<size_t> duplicates;
  for (const auto& [source, times] : occurrences_.find(line.text)->second) {
    if (*times.begin() - line.time_us <= fold_window_us) duplicates.push_back(source);
  }
  return duplicates;
}

void LineMerger::drop_first_line(size_t source) {
  Source& queue = sources_[source];
  const LogLine& line = queue.lines.front();
  const auto of_text = occurrences_.find(line.text);
  auto& times = of_text->second[source];
  times.erase(times.begin());
  if (times.empty()) of_text->second.erase(source);
  if (of_text->second.empty()) occurrences_.erase(of_text);

  heads_.erase({line.time_us, source});
  queue.bytes -= line.text.size() + line_overhead_bytes;
  queue.lines.pop_front();
  if (!queue.lines.empty()) heads_.emplace(queue.lines.front().time_us, source);
}

}  // namespace clusterctl

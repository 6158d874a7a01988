#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "common/wire/log_line.hpp"

namespace clusterctl {

struct MergedLine {
  int64_t time_us = 0;
  std::string text;
  std::vector<size_t> sources;  // In rising order.
};

// Merges several sources' lines by time. Lines that several sources wrote within two seconds of
// each other come out once. Each source's own order is always kept.
class LineMerger {
public:
  explicit LineMerger(size_t sources) : sources_(sources) {}

  void add(size_t source, LogLine line);
  size_t pending_bytes(size_t source) const { return sources_[source].bytes; }

  // The lines up to that time. The caller vouches that no earlier ones are still to come.
  std::vector<MergedLine> take_until(int64_t horizon_us);

private:
  struct Source {
    std::deque<LogLine> lines;
    size_t bytes = 0;
    int64_t newest_us = 0;
  };

  std::vector<size_t> sources_with_duplicate_of(const LogLine& line) const;
  void drop_first_line(size_t source);

  std::vector<Source> sources_;
  std::set<std::pair<int64_t, size_t>> heads_;
  // For each pending text, the times at which each source has it.
  std::map<std::string, std::map<size_t, std::multiset<int64_t>>, std::less<>> occurrences_;
};

}  // namespace clusterctl

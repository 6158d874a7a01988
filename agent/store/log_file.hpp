// A log with a cap on its size. It is kept in parts: "rank-0.log" is its beginning, and
// "rank-0.log.N" goes on from byte N. When it is full, the oldest part but the first is removed. So
// offsets never change, and both the start of a job and its end can be read.
#pragma once

#include <deque>

#include "common/os/fd.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct LogPart {
  int64_t offset = 0;
  std::string path;
};

// In order. `names` are those in the log's folder.
std::vector<LogPart> parts_of_log(const std::string& path, const Strings& names);

class LogFile {
public:
  LogFile(std::string path, int64_t cap_bytes);

  // Whole lines. False when the disk is full, and none was written.
  bool append(std::string_view lines);
  int64_t dropped_bytes() const { return dropped_bytes_; }

private:
  struct Part {
    LogPart place;
    int64_t bytes = 0;
  };
  bool begin_part();
  void drop_oldest_part();
  bool write(std::string_view lines);

  int64_t part_bytes_;
  std::deque<Part> parts_;
  Fd file_;
  int64_t dropped_bytes_ = 0;
};

}  // namespace clusterctl

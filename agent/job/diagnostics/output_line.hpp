#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// One of a program's last lines, with the times at which its first byte and its end were read.
struct OutputLine {
  int64_t began_us = 0;
  int64_t ended_us = 0;
  std::string text;

  // A message is written at once, however many lines it has. Its last line end may come later.
  bool was_written_with(const OutputLine& previous) const {
    constexpr int64_t one_write_us = 20'000;
    return began_us - previous.ended_us <= one_write_us;
  }
};

using OutputLines = std::vector<OutputLine>;

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/text/pattern.hpp"

namespace clusterctl {

struct TailHost {
  size_t place = 0;  // In the fleet.
  int index = 0;     // In the job.
  std::string name;
  std::vector<int> ranks;  // May hold `launcher_rank`. For a file, one rank that means nothing.
};

struct TailRequest {
  std::string run;  // One attempt of a job. Either this or `path`.
  std::string path;
  std::vector<TailHost> hosts;
  std::optional<int64_t> last_lines;  // In all for a job, on each host for a file. None for all.
  bool follow = true;
  LineFilter filter;  // May be empty.
};

struct TailLine {
  int64_t time_us = 0;
  std::string text;  // Already safe to print.
  Strings hosts;
  std::vector<int> ranks;  // Empty for a file's lines and the launcher's.
};

struct TailOutput {
  std::function<void(const std::vector<TailLine>&)> lines;
  std::function<void(const std::string&)> notice;
};

// Shows the lines until the job has ended, or without `follow` until those written so far are
// shown. False when some could not be read.
Task<bool> tail(Fleet& fleet, const TailRequest& request, const TailOutput& output);

}  // namespace clusterctl

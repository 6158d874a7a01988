#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "agent/job/diagnostics/diagnostics.hpp"

namespace clusterctl {

// Notices the kernel's OOM killer by its counters, which unlike its log any user can read.
class OomWatch {
public:
  OomWatch();

  // Call it every few seconds: only kills since the call before the last are recent.
  void tick();
  std::optional<ErrorTail> recent_kill() const;

private:
  struct Counts {
    std::optional<int64_t> in_cgroup;
    int64_t on_host = 0;
  };
  Counts read_counts() const;
  std::optional<int64_t> memory_limit() const;

  std::string cgroup_;
  bool is_version_1_ = false;
  std::array<Counts, 2> earlier_;
};

}  // namespace clusterctl

// When a provisioned host goes, and its disks with it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include "common/model/cause.hpp"

namespace clusterctl {

// Holds that time, such as "2026-01-31T23:59:00Z". The instances of `ec2 up` write it as they boot.
inline constexpr const char* host_end_file = "/etc/clusterctl/ends";
// Jobs are stopped so long before it, which is their time to save and to deliver their files.
inline constexpr std::chrono::minutes stop_before_end{10};

struct HostEnd {
  static constexpr std::string_view kind = "host_end";
  std::optional<int64_t> left_s;  // By the host's own clock.
  bool is_spot = false;
  std::string problem;  // To knowing either.

  bool may_come() const { return left_s || is_spot; }
};

struct EndNotice {
  static constexpr std::string_view kind = "end_notice";
  Cause cause;
  int64_t grace_ms = 0;  // The ranks' share of the time that is left.
};

struct AskHostEnd {
  static constexpr std::string_view kind = "ask_host_end";
  using Reply = HostEnd;
};

}  // namespace clusterctl

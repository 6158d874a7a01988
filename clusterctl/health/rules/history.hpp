// What --save keeps, and what --since makes of it.
#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr int saved_check_format = 1;

struct SavedHost {
  static constexpr bool is_stored = true;
  std::string name;
  HostStatus status = HostStatus::ok;
  Variables readings;
  std::map<std::string, int64_t> counters;
  Variables findings;  // The first message, by check.
};

struct SavedCheck {
  static constexpr bool is_stored = true;
  int format = 0;
  int64_t time_us = 0;
  std::vector<SavedHost> hosts;
};

SavedCheck summarise(const Reports& reports, int64_t now_us);

// Adds a finding for each counter that has risen.
void check_counters(Reports& reports, const SavedCheck& earlier);

struct Change {
  std::string host;
  std::string text;
};

// Of hosts that are not in `reports`, nothing is said: they may only have been left out.
std::vector<Change> changes_since(const SavedCheck& earlier, const Reports& reports);

}  // namespace clusterctl

// All that one `check` found, and the forms that it can take.
#pragma once

#include "clusterctl/health/deep/measures.hpp"
#include "clusterctl/health/rules/history.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

struct CheckResult {
  Reports reports;
  int64_t time_us = 0;
  bool is_strict = false;
  std::optional<Measures> measures;
  std::optional<int64_t> since_us;
  std::vector<Change> changes;

  bool passes(const HostReport& report) const {
    return report.status() <= (is_strict ? HostStatus::ok : HostStatus::warn);
  }
};

// One row for hosts that are alike, then what was measured and what changed, the findings, and a
// count.
void show_check(const CheckResult& result, bool with_details);
std::string check_json(const CheckResult& result);
std::string check_junit(const CheckResult& result);
std::string check_prometheus(const CheckResult& result);
// One page that needs nothing else.
std::string check_html(const CheckResult& result);

// Each begins with its header.
std::vector<Row> summary_rows(const Reports& reports);
std::vector<Row> measure_rows(const CheckResult& result);
std::string tally(const Reports& reports);

}  // namespace clusterctl

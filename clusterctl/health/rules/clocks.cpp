#include <algorithm>
#include <cmath>

#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr double max_skew_s = 1;

// As near to `reference` as the moments of the question and the answer allow.
double offset_nearest(const HostReport& report, double reference) {
  const auto seconds = [](int64_t us) { return static_cast<double>(us) / 1e6; };
  const double least = seconds(report.facts->health.answered_us) - seconds(report.answered_us);
  const double most = seconds(report.facts->health.asked_us) - seconds(report.asked_us);
  return std::clamp(reference, std::min(least, most), std::max(least, most));
}

}  // namespace

// Against the other hosts, since the controller's own clock may be the wrong one.
void compare_clocks(Reports& reports) {
  std::vector<HostReport*> hosts;
  std::vector<double> offsets;
  for (HostReport& report : reports) {
    if (!report.facts || report.asked_us == 0) continue;
    hosts.push_back(&report);
    offsets.push_back(offset_nearest(report, 0));
  }
  if (hosts.empty()) return;
  std::ranges::sort(offsets);
  const double usual =
      std::ranges::min({offsets[offsets.size() / 2], offsets[(offsets.size() - 1) / 2]}, {},
                       [](double offset) { return std::abs(offset); });
  for (HostReport* host : hosts) {
    const double skew = offset_nearest(*host, usual) - usual;
    if (std::abs(skew) <= max_skew_s) continue;
    host->findings.push_back(
        {"host.clock", Severity::warn,
         format_text("its clock is {:.0f} s {} the other hosts', and the limit is {}",
                     std::abs(skew), skew > 0 ? "ahead of" : "behind", max_skew_s),
         "run timedatectl set-ntp true as root"});
  }
}

}  // namespace clusterctl

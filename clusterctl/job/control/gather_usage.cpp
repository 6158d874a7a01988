#include <set>

#include "clusterctl/job/control/history_page.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

Task<> read_host(Fleet& fleet, size_t place, ReadUsage request, JobUsage& usage) {
  try {
    HostUsage own = co_await fleet.ask(place, request);
    const int64_t offset_us = wall_clock_us() - own.now_us;
    for (UsageHistory& history : own.histories) {
      for (UsageSample& sample : history.samples) sample.end_us += offset_us;
      usage.histories.push_back(std::move(history));
    }
    usage.losses.insert(usage.losses.end(), own.losses.begin(), own.losses.end());
    std::erase(usage.absent_hosts, fleet.host(place).label);
  } catch (const Error&) {
    co_return;  // It stays among the absent.
  }
}

}  // namespace

Task<JobUsage> gather_usage(Fleet& fleet, JobView job, std::vector<SilentHost> silent) {
  const Strings own = all_hosts_of(job);
  JobUsage usage{.absent_hosts = own};
  TaskGroup readers;
  for (size_t place = 0; place < fleet.size(); ++place) {
    const std::string& name = fleet.host(place).label;
    if (contains(own, name) && !is_silent(silent, name))
      readers.spawn(read_host(fleet, place, {job.job.id}, usage));
  }
  co_await readers.join();
  if (!usage.absent_hosts.empty())
    show_notice("warning: the page lacks the samples of " + fold_names(usage.absent_hosts));

  // Two logins may be one machine.
  const auto key = [](const UsageHistory& one) { return std::pair(one.attempt, one.host); };
  std::ranges::sort(usage.histories, {}, key);
  usage.histories.erase(std::ranges::unique(usage.histories, {}, key).begin(),
                        usage.histories.end());
  std::ranges::sort(usage.losses, {},
                    [](const LossPoint& one) { return std::pair(one.attempt, one.step); });
  co_return usage;
}

}  // namespace clusterctl

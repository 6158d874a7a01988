#include "clusterctl/job/logs/sources.hpp"

#include <algorithm>
#include <set>

#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/model/log_requests.hpp"

namespace clusterctl {
namespace {

void keep_named_hosts(std::vector<TailHost>& hosts, const SourceFilter& filter) {
  if (filter.host_lists.empty()) return;
  Strings wanted = expand_ranges(join(filter.host_lists, ","));
  Strings names;
  for (const auto& host : hosts) names.push_back(host.name);
  for (const auto& name : Strings(wanted)) {
    if (const auto group = filter.groups.find(name); group != filter.groups.end()) {
      wanted.insert(wanted.end(), group->second.begin(), group->second.end());
    } else if (!contains(names, name)) {
      throw InputError(format_text("--host: {} has no log here", name),
                       "choose from " + fold_names(names));
    }
  }
  std::erase_if(hosts, [&](const TailHost& host) { return !contains(wanted, host.name); });
}

}  // namespace

std::vector<TailHost> job_sources(const Job& job, const std::vector<std::optional<size_t>>& places,
                                  const SourceFilter& filter) {
  const std::set<int> wanted(filter.ranks.begin(), filter.ranks.end());
  if (!wanted.empty() && *wanted.rbegin() >= job.ranks()) {
    throw InputError(format_text("--rank: job {} has no rank {}", job.id, *wanted.rbegin()),
                     format_text("its ranks are 0 to {}", job.ranks() - 1));
  }
  std::vector<TailHost> hosts;
  for (int index = 0; index < std::ssize(job.hosts); ++index) {
    const JobHost& host = job.hosts[index];
    if (!places.at(index)) continue;
    TailHost& source = hosts.emplace_back(*places[index], index, host.name);
    if (wanted.empty()) source.ranks.push_back(launcher_rank);
    for (int rank = host.first_rank; rank < host.first_rank + host.ranks; ++rank) {
      if (wanted.empty() || wanted.contains(rank)) source.ranks.push_back(rank);
    }
  }
  keep_named_hosts(hosts, filter);
  std::erase_if(hosts, [](const TailHost& host) { return host.ranks.empty(); });
  if (hosts.empty()) {
    throw InputError(format_text("none of these hosts has such a log of job {}", job.id),
                     "use the hostfile that the job was started with, or fewer filters");
  }
  return hosts;
}

std::vector<TailHost> file_sources(const Fleet& fleet, const SourceFilter& filter) {
  std::vector<TailHost> hosts;
  for (size_t place = 0; place < fleet.size(); ++place)
    hosts.push_back({place, 0, fleet.host(place).label, {0}});
  keep_named_hosts(hosts, filter);
  return hosts;
}

}  // namespace clusterctl

#include "clusterctl/results/holdings.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

Task<> ask(Fleet& fleet, size_t host, const ListJobFiles& request, Holdings& holdings) {
  try {
    JobFiles list = co_await fleet.ask(host, request);
    for (auto& file : list.files) holdings.files.push_back({host, std::move(file), list.run});
  } catch (const Error& error) {
    holdings.silent.push_back({fleet.host(host).label, error.what(), error.fix()});
  }
}

}  // namespace

std::vector<HeldFile> Holdings::of_kind(FileKind kind) const {
  std::vector<HeldFile> found;
  std::ranges::copy_if(files, std::back_inserter(found),
                       [kind](const HeldFile& held) { return held.file.kind == kind; });
  return found;
}

Task<Holdings> list_holdings(Fleet& fleet, const JobSearch& search) {
  const Job& job = search.jobs.front().job;
  Variables options = job.request.trainer_options;
  const ListJobFiles request{job.id, options["--log-dir"]};
  Holdings holdings{.silent = search.silent};
  TaskGroup hosts;
  for (size_t host = 0; host < fleet.size(); ++host) {
    if (std::ranges::count(search.silent, fleet.host(host).label, &SilentHost::name) == 0) {
      hosts.spawn(ask(fleet, host, request, holdings));
    }
  }
  co_await hosts.join();
  // A host that was away during --clear-log still has the results from before it.
  int64_t run = 0;
  for (const HeldFile& held : holdings.files) run = std::max(run, held.run);
  std::erase_if(holdings.files, [run](const HeldFile& held) {
    return held.run < run && !is_of_one_attempt(held.file.kind);
  });
  std::ranges::sort(holdings.files, [](const HeldFile& left, const HeldFile& right) {
    return std::pair(right.file.number, left.host) < std::pair(left.file.number, right.host);
  });
  co_return holdings;
}

}  // namespace clusterctl

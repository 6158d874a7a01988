#include "clusterctl/job/artifacts/artifact_index.hpp"

#include <algorithm>

#include "clusterctl/job/artifacts/host_stores.hpp"
#include "common/model/channel_requests.hpp"

namespace clusterctl {
namespace {

Task<> ask(Fleet& fleet, size_t host, const ListJobFiles& request, ArtifactIndex& artifacts) {
  JobFiles list = co_await fleet.ask(host, request);
  for (const JobFile& file : list.files) artifacts.files.push_back({host, file, list.run});
  if (list.knows_job) artifacts.knowing.insert(host);
}

}  // namespace

std::vector<HeldFile> ArtifactIndex::of_kind(FileKind kind) const {
  std::vector<HeldFile> found;
  std::ranges::copy_if(files, std::back_inserter(found),
                       [kind](const HeldFile& held) { return held.file.kind == kind; });
  return found;
}

Task<ArtifactIndex> list_artifacts(Fleet& fleet, const JobSearch& search) {
  const JobView& job = search.jobs.front();
  const ListJobFiles request{job.job.id, log_folder_of(job.job)};
  ArtifactIndex artifacts{.silent = search.silent};
  std::vector<size_t> hosts = hosts_to_ask(fleet, job, search.silent);
  const std::function<Task<>(size_t)> list = [&](size_t host) {
    return ask(fleet, host, request, artifacts);
  };
  co_await on_hosts(fleet, hosts, artifacts.silent, list);
  // A host that was away during --clear-log still has the results from before it.
  int64_t run = 0;
  for (const HeldFile& held : artifacts.files) run = std::max(run, held.run);
  std::erase_if(artifacts.files, [run](const HeldFile& held) {
    return held.run < run && !is_of_one_attempt(held.file.kind);
  });
  std::ranges::sort(artifacts.files, [](const HeldFile& left, const HeldFile& right) {
    return std::pair(right.file.number, left.host) < std::pair(left.file.number, right.host);
  });
  co_return artifacts;
}

}  // namespace clusterctl

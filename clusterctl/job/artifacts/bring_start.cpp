#include <algorithm>

#include "clusterctl/job/artifacts/starting_files.hpp"
#include "clusterctl/ops/copy/broadcast.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/cache.hpp"
#include "common/os/self.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

Task<> copy_between_hosts(Fleet& fleet, size_t from, size_t to, std::string job_id,
                          FileVersions files) {
  const std::string secret = to_hex(random_bytes(16));
  // It serves for as long as this session lasts.
  const auto source = co_await fleet.open(from);
  const OfferContent offer{job_id, secret};
  const auto offered = co_await ask_with_text(*source, offer);
  const PullContent request{job_id, secret, offered.message.offer};
  co_await ask_host(fleet, to, request, encode_files(files));
}

Task<> copy_from_output(Fleet& fleet, size_t to, std::string content_folder, Job job,
                        Variables settings) {
  if (job.request.hosts_send_output) {
    const DownloadContent request{job.id, output_of(job), settings};
    co_await ask_host(fleet, to, request);
    co_return;
  }
  std::string folder = format_text("{}/{}", output_of(job), mirror_content);
  std::optional<TemporaryFolder> download;
  if (is_s3(folder)) {
    download.emplace(scratch_in_cache("output"));
    co_await copy_objects(find_aws(settings), std::exchange(folder, download->path()),
                          download->path());
  }
  const Strings content = {folder + "/"};
  Source source = co_await read_source(content);
  Broadcast broadcast(fleet, std::move(source), false);
  const auto session = co_await fleet.open(to);
  const PreparePush push{.destination = std::move(content_folder), .goes_inside = true};
  HostCopy copy;
  co_await broadcast.deliver(to, *session, push, copy);
  co_await session->release();
}

Task<> bring_generation(Fleet& fleet, const JobRemains& remains, const Generation& generation,
                        Job next, std::vector<size_t> hosts, Variables settings) {
  const size_t first = hosts.front();
  // The trainer's other hosts take no part in generations.
  if (next.request.runs_trainer()) hosts.resize(1);
  const std::set<size_t> members(hosts.begin(), hosts.end());
  std::map<size_t, FileVersions> by_source;
  bool needs_output = false;
  for (const FileVersion& file : generation.files) {
    const std::vector<size_t>& holders = remains.stores.holders_of(file);
    if (std::ranges::any_of(holders, [&](size_t host) { return members.contains(host); })) continue;
    holders.empty() ? void(needs_output = true) : by_source[holders.front()].push_back(file);
  }
  for (const auto& [source, files] : by_source) {
    co_await copy_between_hosts(fleet, source, first, next.id, files);
  }
  if (needs_output) {
    co_await copy_from_output(fleet, first, remains.stores.by_host.at(first).content_folder, next,
                              settings);
  }
  const StoreManifest request{next.id};
  co_await ask_host(fleet, first, request, encode_manifest(generation));
}

Task<> tell_of_attempt(Fleet& fleet, size_t host, NoteLaterAttempt note) {
  co_await fleet.ask(host, note);
}

}  // namespace

Task<StartingFiles> bring_start(Fleet& fleet, const JobRemains& remains, const StartingPoint& start,
                                Job next, std::vector<size_t> hosts, Variables aws_settings) {
  const JobView& earlier = remains.job;
  StartingFiles files{.takes_unclosed = !earlier.status.files_problem.empty(),
                      .is_forced = !start.losses.empty()};
  for (int place = 0; place < std::ssize(earlier.job.hosts); ++place) {
    const auto host = earlier.places[place];
    if (host) files.earlier_places[fleet.host(*host).label] = place;
  }
  if (start.generation) {
    files.generation = start.generation->info;
    co_await on_behalf_of(
        fleet.host(hosts.front()).label,
        bring_generation(fleet, remains, *start.generation, next, hosts, aws_settings));
  }

  // Otherwise such a host would one day pass its files off as the newest.
  NoteLaterAttempt note{next.id, {.attempt = next.attempt}};
  for (const JobHost& host : next.hosts) note.later.hosts.push_back(host.name);
  std::set<size_t> left = remains.artifacts.knowing;
  for (const size_t host : hosts) left.erase(host);
  std::vector<size_t> to_tell(left.begin(), left.end());
  std::vector<SilentHost> untold;
  const std::function<Task<>(size_t)> tell = [&](size_t host) {
    return tell_of_attempt(fleet, host, note);
  };
  co_await on_hosts(fleet, to_tell, untold, tell);
  co_return files;
}

}  // namespace clusterctl

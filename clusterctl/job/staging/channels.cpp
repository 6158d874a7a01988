#include "clusterctl/job/staging/channels.hpp"

#include "clusterctl/ops/copy/broadcast.hpp"
#include "clusterctl/ops/copy/kept_sessions.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/model/channel_requests.hpp"

namespace clusterctl {
namespace {

constexpr Duration probe_limit = 60s;
// AWS charges about ten cents for each GiB that leaves it, and a home line needs minutes.
constexpr int64_t max_unasked_bytes = int64_t{5} << 30;

Task<std::string> probe(Fleet& fleet, size_t host, ProbeS3 request) {
  const S3Access access = co_await fleet.ask(host, request, probe_limit);
  co_return access.problem;
}

class Stager {
public:
  Stager(Fleet& fleet, ChannelSource source, StagingSpec spec)
      : fleet_(fleet), source_(std::move(source)), spec_(std::move(spec)) {}

  Task<Choice> run() {
    require_file_for_each_shard();
    TaskGroup hosts;
    for (int i = 0; i < std::ssize(spec_.hosts); ++i) {
      const size_t host = spec_.hosts[i];
      hosts.spawn(on_behalf_of(label(host), try_alone(host, shard_for(i))));
    }
    co_await hosts.join();
    if (!lacking_.empty() && !spec_.dry_run) co_await send_from_here();
    Strings ways;
    for (const auto& [way, names] : ways_) ways.push_back(way + " " + fold_names(names));
    const DataChannel& channel = source_.channel;
    co_return Choice{
        "channel",
        format_text("{}: {}, {}, {}, {} mode{}", channel.name, channel.source,
                    counted(source_.size.files, "file"), size_text(source_.size.bytes),
                    channel.is_piped ? "Pipe" : "File",
                    channel.is_sharded ? ", in " + counted(spec_.slot_count, "shard") : ""),
        join(ways, "; ")};
  }

private:
  const std::string& label(size_t host) const { return fleet_.host(host).label; }

  void require_file_for_each_shard() const {
    const int64_t files = source_.size.files;
    if (!source_.channel.is_sharded || files >= spec_.slot_count || !source_.loss.empty()) return;
    throw InputError(format_text("--shard: channel {} has {} for {} hosts", source_.channel.name,
                                 counted(files, "file"), spec_.slot_count),
                     "split it into more files, or use fewer hosts");
  }

  // What a host takes from S3. A spare may replace any host, so it needs it all.
  Shard shard_for(int member) const {
    const bool is_cut =
        source_.channel.is_sharded && member < spec_.slot_count && is_s3(source_.channel.source);
    return is_cut ? Shard{member, spec_.slot_count} : Shard();
  }

  Task<ChannelPlace> prepare(size_t host, Shard shard, bool only_looks) {
    PrepareChannel request{shard_version(source_.channel.version, shard), source_.size, only_looks};
    if (shard.count > 1) {
      request.size = {};
      for (const int64_t bytes : shard.of(source_.object_bytes)) {
        request.size = {request.size.files + 1, request.size.bytes + bytes};
      }
    }
    auto session = co_await fleet_.open(host);
    const ChannelPlace place = co_await session->ask(request);
    fleet_.put_back(host, std::move(session));
    co_return place;
  }

  void require_room(const ChannelPlace& place) const {
    if (place.shortage.empty()) return;
    throw Error(format_text("channel {} does not fit: {}", source_.channel.name, place.shortage),
                "free some space, as clusterctl clean does; or use --shard, or --input-mode Pipe");
  }

  Task<> try_alone(size_t host, Shard shard) {
    const DataChannel& channel = source_.channel;
    std::string problem;
    // Looking changes nothing, and for these the host may need no whole copy at all.
    const bool may_skip_copy = shard.count > 1 || (channel.is_piped && is_s3(channel.source));
    ChannelPlace place = co_await prepare(host, {}, spec_.dry_run || may_skip_copy);
    if (!place.is_complete && shard.count > 1 && !channel.is_piped) {
      place = co_await prepare(host, shard, spec_.dry_run);
    }
    if (place.is_complete) {
      ways_["cached on"].push_back(label(host));
      co_return;
    }
    if (!source_.loss.empty()) {
      throw Error(
          format_text("it has no complete copy of channel {}, and {}", channel.name, source_.loss),
          "resume from a machine that can read it");
    }
    if (is_s3(channel.source)) {
      if (!channel.is_piped) require_room(place);
      problem = co_await use_s3(host, shard);
      if (problem.empty()) {
        ways_["from S3 to"].push_back(label(host));
        co_return;
      }
      problem_ = problem;
    }
    if (may_skip_copy) place = co_await prepare(host, {}, spec_.dry_run);
    require_room(place);
    lacking_[host] = place;
    ways_[problem.empty() ? "from here to" : format_text("through this machine ({}) to", problem)]
        .push_back(label(host));
  }

  // Returns why not.
  Task<std::string> use_s3(size_t host, Shard shard) {
    const DataChannel& channel = source_.channel;
    const ProbeS3 question{channel.source, spec_.aws_settings};
    std::string problem = co_await probe(fleet_, host, question);
    if (!problem.empty() || channel.is_piped || spec_.dry_run) co_return problem;
    if (!std::exchange(has_told_, true)) spec_.tell("the hosts are copying " + subject());
    const auto session = co_await fleet_.open(host);
    const DownloadChannel request{channel, shard, spec_.aws_settings};
    const S3Access access = co_await session->ask(request);
    co_return access.problem;
  }

  std::string subject() const {
    return format_text("{} ({})", source_.channel.source, size_text(source_.size.bytes));
  }

  void require_consent() const {
    if (!is_s3(source_.channel.source) || source_.local || source_.size.bytes <= max_unasked_bytes)
      return;
    const std::string detour = format_text("{} would go through this machine", subject());
    spec_.tell(format_text("{}, since {} cannot read it: {}", detour,
                           label(lacking_.begin()->first), problem_));
    if (spec_.may_go_on("download it here, and send it on?")) return;
    throw InputError(
        detour + ", and that was not confirmed",
        "give the hosts their own access, as with ec2 up --instance-profile; or add --yes");
  }

  Task<> send_from_here() {
    require_consent();
    spec_.tell(format_text("sending {} to {}", subject(), counted(std::ssize(lacking_), "host")));
    if (!source_.local) co_await copy_here(source_, spec_.aws_settings);
    Broadcast broadcast(fleet_, std::move(*source_.local), true);
    KeptSessions kept(fleet_);
    TaskGroup hosts;
    for (const auto& [host, place] : lacking_) {
      hosts.spawn(on_behalf_of(label(host), send_to(host, broadcast, kept)));
    }
    co_await hosts.join();
    co_await kept.release_all();
  }

  Task<> send_to(size_t host, Broadcast& broadcast, KeptSessions& kept) {
    const ChannelPlace& place = lacking_[host];
    auto session = co_await fleet_.open(host);
    const PreparePush push{
        .destination = place.folder, .goes_inside = true, .link_dest = place.link_dest};
    HostCopy copy;
    co_await broadcast.deliver(host, *session, push, copy);
    const MarkChannelComplete marker{source_.channel.version};
    co_await session->ask(marker);
    co_await kept.keep(std::move(session));
  }

  Fleet& fleet_;
  ChannelSource source_;
  StagingSpec spec_;
  std::map<size_t, ChannelPlace> lacking_;
  std::map<std::string, Strings> ways_;
  std::string problem_;  // Of some host, to reading S3.
  bool has_told_ = false;
};

Task<> note_problem(Fleet& fleet, size_t host, const ProbeS3& request, std::string& found) {
  const std::string& name = fleet.host(host).label;
  const std::string problem = co_await on_behalf_of(name, probe(fleet, host, request));
  if (!problem.empty()) found = name + ": " + problem;
}

}  // namespace

Task<Choice> stage_channel(Fleet& fleet, ChannelSource source, StagingSpec spec) {
  Stager stager(fleet, std::move(source), std::move(spec));
  co_return co_await stager.run();
}

Task<std::string> why_hosts_lack_s3(Fleet& fleet, std::string uri, StagingSpec spec) {
  const ProbeS3 request{std::move(uri), spec.aws_settings, /*writes=*/!spec.dry_run};
  std::string found;
  TaskGroup hosts;
  for (const size_t host : spec.hosts) hosts.spawn(note_problem(fleet, host, request, found));
  co_await hosts.join();
  co_return found;
}

}  // namespace clusterctl

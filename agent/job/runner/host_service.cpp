#include "agent/job/runner/host_service.hpp"

#include <fcntl.h>

#include <algorithm>

#include "agent/facts/host_end.hpp"
#include "agent/link/local_socket.hpp"
#include "agent/store/channel_store.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr int64_t piece_bytes = int64_t{1} << 20;
// The CLI takes most of a second to start, so those of the next objects start meanwhile.
constexpr size_t objects_under_way = 4;
constexpr Duration max_stall = 10min;

Task<> pass_on(std::string bytes, MessageStream& runner) {
  runner.send(pack(ChannelBytes{std::move(bytes)}));
  co_await runner.flush();
}

Task<> stream_files(std::string folder, Shard shard, MessageStream& runner) {
  for (const auto& name : shard.of(files_below(folder))) {
    const std::string path = folder + "/" + name;
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const int64_t bytes = examine_file(path).bytes;
    for (int64_t offset = 0; offset < bytes; offset += piece_bytes) {
      std::string piece = read_range(file, offset, piece_bytes);
      if (std::ssize(piece) < std::min(piece_bytes, bytes - offset)) {
        throw_errno("cannot read " + path);
      }
      co_await pass_on(std::move(piece), runner);
    }
  }
}

}  // namespace

Tool HostService::aws() const {
  return find_aws(aws_settings(start_.job.request, start_.secrets));
}

Task<> HostService::serve(AsyncFd& listener) {
  TaskGroup host_calls{TaskGroup::Failure::expected};
  while (true) {
    auto runner = co_await accept_own_user(listener);
    host_calls.spawn(answer(std::move(runner)));
  }
}

// A runner that has hung up ends this by an exception, which nobody joins to hear.
Task<> HostService::answer(std::unique_ptr<MessageStream> runner) {
  const Frame host_call = co_await within(10s, runner->expect_frame());
  try {
    if (host_call.kind == AwaitHostEnd::kind) {
      runner->send(co_await await_end_notice());
    } else if (host_call.kind == FillChannels::kind) {
      co_await channels_.fill(unpack<FillChannels>(host_call).slot);
      runner->send(Done{});
    } else {
      co_await stream(unpack<StreamChannel>(host_call), *runner);
      runner->send(ChannelBytes{});
    }
  } catch (const Error& error) {
    runner->send(RpcError{error.what(), error.fix()});
  }
  co_await runner->flush();
}

Task<> HostService::stream(StreamChannel host_call, MessageStream& runner) {
  const auto& channels = start_.job.request.channels;
  const auto channel = std::ranges::find(channels, host_call.name, &DataChannel::name);
  if (channel == channels.end()) throw Error("the job has no such channel");
  const Shard shard = channel->is_sharded ? host_call.slot : Shard();
  const ChannelPlace copy = locate_channel(channel->version);
  if (copy.is_complete) {
    co_await stream_files(copy.folder, shard, runner);
  } else if (is_s3(channel->source)) {
    co_await stream_objects(*channel, shard, runner);
  } else {
    throw Error("its copy on this host was removed");
  }
}

Task<> HostService::stream_objects(const DataChannel& channel, Shard shard, MessageStream& runner) {
  const Tool tool = aws();
  // A host's shard changes when it takes another place, or the job shrinks.
  const std::string key = format_text("{}/{}/{}", channel.name, shard.index, shard.count);
  if (!objects_.contains(key)) {
    auto listed = co_await list_objects(tool, channel.source);
    // Hosts that list different objects would read some twice, and some never.
    if (shard.count > 1) require_version(channel, listed);
    objects_.try_emplace(key, shard.of(std::move(listed)));
  }
  const std::vector<S3Object>& objects = objects_[key];
  std::list<ToolRun> downloads;
  for (size_t next = 0; next < objects.size() || !downloads.empty(); downloads.pop_front()) {
    for (; next < objects.size() && downloads.size() < objects_under_way; ++next) {
      downloads.emplace_back(tool,
                             Strings{"s3", "cp", "--only-show-errors", objects[next].uri, "-"});
    }
    while (true) {
      std::string bytes;
      try {
        bytes = co_await within(max_stall, downloads.front().read());
      } catch (const ToolFailed& failure) {
        throw AwsError(failure);
      }
      if (bytes.empty()) break;
      co_await pass_on(std::move(bytes), runner);
    }
  }
}

}  // namespace clusterctl

#include "agent/store/channel_download.hpp"

#include "agent/store/channel_store.hpp"
#include "agent/store/removal.hpp"
#include "common/async/lock.hpp"
#include "common/async/thread.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

// The CLI may tell of a full disk many lines before its last.
bool is_full(const std::string& folder, const AwsError& error) {
  return contains(error.what(), "No space left") || contains(error.what(), "quota exceeded") ||
         free_bytes(folder) < (int64_t{1} << 20);
}

Task<> copy_from_s3(const Tool& aws, const DownloadChannel& request, ChannelPlace place) {
  const std::string& source = request.channel.source;
  std::vector<S3Object> objects = co_await list_objects(aws, source);
  require_version(request.channel, objects);
  if (objects.front().uri == source) {
    co_await copy_object(aws, source, place.folder + "/");
  } else if (request.shard.count > 1) {
    Strings names;
    for (const S3Object& one : request.shard.of(std::move(objects))) {
      names.push_back(one.uri.substr(source.size() + 1));
    }
    co_await download_objects(aws, source, std::move(names), place.folder);
  } else {
    objects = {};
    // The CLI replaces a file by renaming, so the earlier version's stays as it is.
    const std::function<void()> link = [place] { link_channel(place.link_dest, place.folder, {}); };
    if (!place.link_dest.empty() && list_folder(place.folder).empty()) co_await on_a_thread(link);
    co_await sync_folder(aws, source, place.folder, Extras::remove);
  }
  objects = co_await list_objects(aws, source);
  require_version(request.channel, objects);
}

}  // namespace

Task<S3Access> download_channel(DownloadChannel request) {
  const std::string version = shard_version(request.channel.version, request.shard);
  const std::string folder = locate_channel(version).folder;
  if (folder.empty()) throw Error("its copy of the channel was removed", "run this again");
  // Hosts that share a home, and jobs that start together, take turns.
  const Fd lock = co_await within(transfer_limit, await_lock(channel_lock_of(folder)));
  const ChannelPlace place = locate_channel(version);
  const Tool aws = find_aws(request.aws_settings);
  try {
    if (!place.is_complete) co_await copy_from_s3(aws, request, place);
  } catch (const AwsError& error) {
    if (!is_full(folder, error)) co_return S3Access{error.what()};
    // Half a copy would keep the disk full.
    remove_tree(folder);
    throw Error(
        format_text("channel {} does not fit in {}", request.channel.name, parent_folder(folder)),
        "free some space there; clusterctl clean removes channels that no job uses");
  }
  co_await mark_channel_complete(version);
  co_return S3Access();
}

}  // namespace clusterctl

#include "clusterctl/job/staging/channel_sources.hpp"

#include <filesystem>

#include "common/digest/digest.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

constexpr size_t hash_digits = 16;

std::string short_hash(std::string_view text) {
  return to_hex(sha256(text)).substr(0, hash_digits);
}

// Of names and content, so that touching a file makes no new version.
std::string content_hash(const Manifest& manifest) {
  std::string summary;
  for (const Entry& entry : manifest.entries()) {
    summary += format_text("{}\n{}\n{}\n", entry.name, entry.bytes, entry.target);
  }
  for (const Frame& page : manifest.pages()) summary += page.attachment;
  return short_hash(summary);
}

Task<std::string> open_objects(ChannelSource& source, Variables settings) {
  const std::vector<S3Object> objects =
      co_await list_objects(find_aws(settings), source.channel.source);
  source.size = {.files = std::ssize(objects)};
  for (const S3Object& object : objects) {
    source.size.bytes += object.bytes;
    if (source.channel.is_sharded) source.object_bytes.push_back(object.bytes);
  }
  co_return hash_of_objects(objects).substr(0, hash_digits);
}

// One that leads out of the folder would lead nowhere on a host.
void refuse_outer_links(const Source& local) {
  for (size_t i = 0; i < local.manifest.size(); ++i) {
    const Entry& entry = local.manifest[i];
    const auto aim = (std::filesystem::path(entry.name).parent_path() / entry.target);
    if (entry.type != EntryKind::link || is_inner_path(aim.lexically_normal().string())) continue;
    throw Error(local.paths[i] + " is a link out of the folder", "copy it in, as cp -rL does");
  }
}

Task<std::string> open_folder(ChannelSource& source) {
  const std::string& path = source.channel.source;
  const Strings paths = {is_folder(path) ? path + "/" : path};
  source.local = co_await read_source(paths);
  refuse_outer_links(*source.local);
  const Manifest& manifest = source.local->manifest;
  for (const Entry& entry : manifest.entries()) source.size.files += entry.type == EntryKind::file;
  source.size.bytes = manifest.bytes();
  co_return content_hash(manifest);
}

// A mark beside the prefix says that the upload was whole.
Task<> upload(ChannelSource& source, std::string uri, Variables settings, const Teller& tell) {
  const Tool aws = find_aws(settings);
  const std::string& path = source.channel.source;
  const std::vector<S3Object> marks = co_await list_objects(aws, uri + ".whole");
  if (marks.empty()) {
    tell(format_text("uploading {} ({}) to {}", path, size_text(source.size.bytes), uri));
    Task<> copy = is_folder(path) ? sync_folder(aws, path, uri, Extras::keep)
                                  : copy_object(aws, path, uri + "/");
    co_await copy;
    const TemporaryFolder scratch(scratch_in_cache("uploads"));
    replace_file(scratch.path() + "/whole", "");
    co_await copy_object(aws, scratch.path() + "/whole", uri + ".whole");
  }
  source.channel.source = std::move(uri);
}

Task<> open_channel(ChannelSource& source, const std::string& upload_to, const Variables& settings,
                    const Teller& tell) {
  DataChannel& channel = source.channel;
  try {
    std::string content;
    if (!is_s3(channel.source)) content = co_await open_folder(source);
    if (source.size.files > 0 && !upload_to.empty()) {
      co_await upload(source, format_text("{}/{}", upload_to, content), settings, tell);
    }
    if (is_s3(channel.source)) content = co_await open_objects(source, settings);
    if (source.size.files == 0) throw Error(channel.source + " holds no file", "check its name");
    channel.version = short_hash(channel.source) + "-" + content;
  } catch (const Error& error) {
    source.loss = error.what();
    source.size = {};
    if (!channel.version.empty()) co_return;
    throw InputError(format_text("channel {}: {}", channel.name, error.what()), error.fix());
  }
}

}  // namespace

Task<std::vector<ChannelSource>> open_channels(std::vector<DataChannel>& channels,
                                               std::string upload_to, Variables settings,
                                               Teller tell) {
  std::vector<ChannelSource> sources;
  if (channels.empty()) co_return sources;
  for (const DataChannel& channel : channels) sources.push_back({channel});
  TaskGroup all;
  for (ChannelSource& source : sources) all.spawn(open_channel(source, upload_to, settings, tell));
  co_await all.join();
  for (size_t i = 0; i < sources.size(); ++i) channels[i] = sources[i].channel;
  co_return sources;
}

Task<> copy_here(ChannelSource& source, Variables aws_settings) {
  const DataChannel& channel = source.channel;
  const Tool aws = find_aws(aws_settings);
  const std::string folder = cache_folder("s3/" + short_hash(channel.source)) + "/";
  int64_t needed = source.size.bytes;
  for (const auto& name : files_below(folder)) needed -= examine_file(folder + name).bytes;
  if (const int64_t room = free_bytes(folder); needed > room) {
    throw Error(format_text("channel {} needs {} on this machine, and {} has {} free", channel.name,
                            size_text(needed), folder, size_text(room)),
                "give the hosts their own access to S3, or point XDG_CACHE_HOME at a larger disk");
  }
  std::vector<S3Object> objects = co_await list_objects(aws, channel.source);
  require_version(channel, objects);
  Task<> copy = objects.front().uri == channel.source
                    ? copy_object(aws, channel.source, folder)
                    : sync_folder(aws, channel.source, folder, Extras::remove);
  co_await copy;
  objects = co_await list_objects(aws, channel.source);
  require_version(channel, objects);
  const Strings paths = {folder};
  source.local = co_await read_source(paths);
}

}  // namespace clusterctl

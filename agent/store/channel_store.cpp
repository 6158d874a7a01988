#include "agent/store/channel_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/store/completion_marker.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/removal.hpp"
#include "common/async/thread.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/os/walk.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {

namespace {

// Where AWS's Deep Learning AMIs mount the instance's own disks.
constexpr const char* instance_storage = "/opt/dlami/nvme";
// For the job's own files, which may share the disk.
constexpr int64_t spare_room_bytes = int64_t{32} << 20;

// Empty when there is none. Without such disks, that path is a plain folder of the root disk.
std::string instance_store(bool makes_it) {
  struct stat mount{};
  struct stat above{};
  if (::stat(instance_storage, &mount) != 0 ||
      ::stat(parent_folder(instance_storage).c_str(), &above) != 0 ||
      mount.st_dev == above.st_dev) {
    return {};
  }
  const std::string root = format_text("{}/clusterctl-{}", instance_storage, ::geteuid());
  if (makes_it) ::mkdir(root.c_str(), 0700);
  // Anyone can make a folder or a link of that name there.
  struct stat own{};
  const bool is_ours = ::lstat(root.c_str(), &own) == 0
                           ? S_ISDIR(own.st_mode) && own.st_uid == ::geteuid()
                           : ::access(instance_storage, W_OK) == 0;
  return is_ours ? root + "/data" : "";
}

Strings channel_stores() {
  Strings stores = store_folders("data");
  if (std::string fast = instance_store(false); !fast.empty()) stores.insert(stores.begin(), fast);
  return stores;
}

std::string marker_of(const std::string& folder) {
  return folder + ".sealed";
}

bool is_locked(const std::string& folder) {
  return is_file(channel_lock_of(folder)) && !try_lock(channel_lock_of(folder));
}

int64_t last_use_us(const std::string& folder) {
  struct stat status{};
  const int64_t made_s = ::stat(folder.c_str(), &status) == 0 ? status.st_ctime : 0;
  return is_file(marker_of(folder)) ? examine_file(marker_of(folder)).modified_us
                                    : made_s * 1'000'000;
}

ChannelSize measure(const std::string& folder) {
  ChannelSize size;
  const bool is_read = visit_folder(folder, [&](const std::string& name, const struct stat& info) {
    const ChannelSize part = S_ISDIR(info.st_mode)   ? measure(folder + "/" + name)
                             : S_ISREG(info.st_mode) ? ChannelSize{1, info.st_size}
                                                     : ChannelSize();
    size = {size.files + part.files, size.bytes + part.bytes};
  });
  if (!is_read && errno != ENOENT) throw_errno("cannot read " + folder);
  return size;
}

// A marker from before format 1 is empty.
std::optional<ChannelSize> marked_size(const std::string& folder) {
  const std::string text = read_file(marker_of(folder)).value_or("");
  try {
    return Codec<ChannelMarker>::decode(text).size;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string newest_link_dest(const std::string& store, const std::string& version) {
  const std::string source = split(version, '-').front();
  std::string link_dest;
  for (const auto& name : list_folder(store)) {
    const std::string folder = store + "/" + name;
    if (name == version || !name.starts_with(source) || !is_file(marker_of(folder))) continue;
    if (link_dest.empty() || last_use_us(folder) > last_use_us(link_dest)) link_dest = folder;
  }
  return link_dest;
}

// What an earlier version holds may not be what the new version needs, so a copy can still run out
// of room.
ChannelPlace place_in(const std::string& store, const PrepareChannel& request) {
  ChannelPlace place{store + "/" + request.version, newest_link_dest(store, request.version)};
  const int64_t at_hand = std::max(measure(place.folder).bytes,
                                   marked_size(place.link_dest).value_or(ChannelSize()).bytes);
  const int64_t needed = request.size.bytes - at_hand;
  if (const int64_t room = free_bytes(store); needed > 0 && needed + spare_room_bytes > room) {
    place.shortage =
        format_text("it needs {}, and {} has {} free", size_text(needed), store, size_text(room));
  }
  return place;
}

ChannelPlace choose_place(const PrepareChannel& request, const std::string& begun) {
  Strings stores = {begun.empty() ? instance_store(!request.only_looks) : parent_folder(begun)};
  if (begun.empty()) stores.push_back(make_store_folder("data"));
  std::erase(stores, "");
  ChannelPlace place;
  for (const auto& store : stores) {
    ChannelPlace tried = place_in(store, request);
    if (place.folder.empty() || tried.shortage.empty()) place = std::move(tried);
    if (place.shortage.empty()) break;
  }
  if (request.only_looks || !place.shortage.empty()) return place;
  if (!make_private_folders(place.folder)) throw_errno("cannot make " + place.folder);
  open_up(place.folder);
  return place;
}

// Root can still change it, and systemd ages /var/tmp file by file.
bool is_intact(const std::string& folder, const ChannelSize& of_source) {
  const ChannelSize wanted = marked_size(folder).value_or(of_source);
  return wanted == ChannelSize() || measure(folder) == wanted;
}

void add_entries(const std::string& top, const std::string& inner, Strings& files,
                 Strings& folders) {
  const bool is_read =
      visit_folder(top + inner, [&](const std::string& name, const struct stat& info) {
        (S_ISDIR(info.st_mode) ? folders : files).push_back(inner + "/" + name);
        if (S_ISDIR(info.st_mode)) add_entries(top, inner + "/" + name, files, folders);
      });
  if (!is_read) throw_errno("cannot read " + top + inner);
}

}  // namespace

std::string channel_lock_of(const std::string& folder) {
  return folder + ".lock";
}

ChannelPlace locate_channel(const std::string& version) {
  if (!is_inner_path(version)) throw Error("a channel has no valid version");
  ChannelPlace place;
  for (const auto& store : channel_stores()) {
    const std::string folder = store + "/" + version;
    if (!is_folder(folder)) continue;
    const bool is_complete = ::utimensat(AT_FDCWD, marker_of(folder).c_str(), {}, 0) == 0;
    if (is_complete) return {.folder = folder, .is_complete = true};
    if (place.folder.empty()) place = {folder, newest_link_dest(store, version)};
  }
  return place;
}

std::string data_folder_for(const std::string& path) {
  const ChannelPlace copy = path.starts_with(channel_path_prefix)
                                ? locate_channel(path.substr(channel_path_prefix.size()))
                                : ChannelPlace();
  return copy.is_complete ? copy.folder : from_home(path, home_folder());
}

Task<ChannelPlace> prepare_channel(PrepareChannel request) {
  const std::function<ChannelPlace()> work = [request] {
    ChannelPlace place = locate_channel(request.version);
    if (place.is_complete && is_intact(place.folder, request.size)) return place;
    // Without its source, even a damaged copy is all that there is.
    if (request.size == ChannelSize()) return ChannelPlace();
    if (place.is_complete && !request.only_looks) {
      ::unlink(marker_of(place.folder).c_str());
      remove_tree(std::exchange(place.folder, ""));
    }
    return choose_place(request, place.folder);
  };
  const ChannelPlace place = co_await on_a_thread(work);
  if (place.is_complete && !request.only_looks && !marked_size(place.folder)) {
    co_await mark_channel_complete(request.version);
  }
  co_return place;
}

Task<> mark_channel_complete(std::string version) {
  const std::string folder = locate_channel(version).folder;
  if (folder.empty()) throw Error("its copy of the channel was removed", "run this again");
  const std::function<ChannelSize()> work = [folder] {
    make_read_only(folder);
    return measure(folder);
  };
  ChannelMarker marker;
  marker.size = co_await on_a_thread(work);
  co_await mark_complete(folder, marker_of(folder), Codec<ChannelMarker>::encode(marker));
}

void make_read_only(const std::string& folder) {
  visit_folder(folder, [&](const std::string& name, const struct stat& info) {
    const std::string path = folder + "/" + name;
    if (S_ISDIR(info.st_mode)) make_read_only(path);
    if (S_ISREG(info.st_mode) && (info.st_mode & 0222U) != 0) {
      ::chmod(path.c_str(), info.st_mode & 0555U);
    }
  });
  ::chmod(folder.c_str(), S_IRUSR | S_IXUSR);
}

void link_channel(const std::string& copy, const std::string& folder, Shard shard) {
  namespace fs = std::filesystem;
  Strings files;
  Strings folders;
  add_entries(copy, "", files, folders);
  std::ranges::sort(files);
  files = shard.of(std::move(files));
  if (shard.count > 1) {
    folders.clear();
    for (const auto& name : files) folders.push_back(name.substr(0, name.rfind('/')));
    folders.erase(std::ranges::unique(folders).begin(), folders.end());
  }
  for (const auto& name : folders) make_private_folders(folder + name);
  for (const auto& name : files) {
    // In a shard, a link might lead to a file that another host has.
    const int how = shard.count > 1 && is_file(copy + name) ? AT_SYMLINK_FOLLOW : 0;
    if (::linkat(AT_FDCWD, (copy + name).c_str(), AT_FDCWD, (folder + name).c_str(), how) == 0 ||
        errno == EEXIST) {
      continue;
    }
    std::error_code error;
    fs::copy(copy + name, folder + name, fs::copy_options::copy_symlinks, error);
    if (error) throw Error(format_text("cannot make {}{}: {}", folder, name, error.message()));
  }
}

std::string make_views_folder(const std::string& copy, const std::string& job_id) {
  std::string folder = format_text("{}/views/{}", parent_folder(parent_folder(copy)), job_id);
  if (!make_private_folders(folder)) throw_errno("cannot make " + folder, "free some space there");
  return folder;
}

void remove_channel_views(const std::string& job_id) {
  for (const auto& store : channel_stores()) {
    remove_tree(format_text("{}/views/{}", parent_folder(store), job_id));
  }
}

int64_t remove_channels_except(const std::set<std::string>& versions) {
  int64_t freed = 0;
  for (const auto& store : channel_stores()) {
    for (const auto& name : list_folder(store)) {
      const std::string folder = store + "/" + name;
      const bool is_named = std::ranges::any_of(
          versions, [&](const std::string& version) { return name.starts_with(version); });
      if (!is_folder(folder) || is_named || is_locked(folder) ||
          wall_clock_us() - last_use_us(folder) < launch_wait_limit_us) {
        continue;
      }
      ::unlink(marker_of(folder).c_str());
      ::unlink(channel_lock_of(folder).c_str());
      freed += remove_tree(folder);
    }
  }
  return freed;
}

}  // namespace clusterctl

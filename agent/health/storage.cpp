#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "agent/facts/machine.hpp"
#include "agent/health/health.hpp"
#include "common/async/group.hpp"
#include "common/async/thread.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_mounts = 64;

struct Look {
  std::optional<Disk> disk;
  uint64_t filesystem = 0;
  bool is_stale = false;
};

Look look_at(const std::string& path) {
  struct statvfs info{};
  if (::statvfs(path.c_str(), &info) != 0)
    return {.is_stale = errno == ESTALE || errno == EIO || errno == ENOTCONN};
  const auto bytes = [&](fsblkcnt_t blocks) {
    return static_cast<int64_t>(blocks * info.f_frsize);
  };
  return {Disk{path, bytes(info.f_blocks), bytes(info.f_bavail), static_cast<int64_t>(info.f_files),
               static_cast<int64_t>(info.f_favail), ::access(path.c_str(), W_OK) == 0},
          info.f_fsid};
}

Strings remote_mounts(const std::string& root) {
  const Strings types = {"nfs",  "nfs4", "lustre", "cifs",   "smb3",
                         "ceph", "gpfs", "beegfs", "wekafs", "fuse"};
  Strings paths;
  for (const auto& line : split(read_value(root + "/proc/self/mounts"), '\n')) {
    const Strings fields = words(line);
    // Those under /run are a desktop's own.
    if (fields.size() < 3 || !contains(types, split(fields[2], '.').front()) ||
        fields[1].starts_with("/run/") || paths.size() == max_mounts) {
      continue;
    }
    std::string& path = paths.emplace_back(fields[1]);
    for (size_t at = 0; (at = path.find("\\040")) != std::string::npos;) path.replace(at, 4, " ");
  }
  return paths;
}

void read_filesystem_states(const std::string& root, HostHealth& health) {
  const std::string lustre = last_line(read_value(root + "/sys/fs/lustre/health_check"));
  if (!lustre.empty() && lustre != "healthy") health.unhealthy_filesystems["Lustre"] = lustre;
  for (const auto& path : glob_paths(root + "/proc/spl/kstat/zfs/*/state")) {
    const std::string pool = split(parent_folder(path), '/').back();
    if (read_value(path) != "ONLINE")
      health.unhealthy_filesystems["the ZFS pool " + pool] = read_value(path);
  }
}

}  // namespace

Task<> read_storage(std::string root, Duration limit, HostHealth& health) {
  const Strings needed = {"/dev/shm", home_folder(), "/tmp", "/var/tmp", "/"};
  Strings paths = needed;
  for (auto& path : remote_mounts(root)) {
    if (!contains(paths, path)) paths.push_back(std::move(path));
  }
  std::vector<std::optional<Look>> looks(paths.size());
  TaskGroup lookers;
  for (size_t i = 0; i < paths.size(); ++i) {
    // The thread is abandoned if the mount hangs.
    lookers.spawn(
        store_result(on_a_thread<Look>([path = paths[i]] { return look_at(path); }), looks[i]));
  }
  read_filesystem_states(root, health);
  co_await lookers.join(after(limit));

  std::set<std::pair<uint64_t, int64_t>> seen;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!looks[i] || looks[i]->is_stale) health.hung_mounts.push_back(paths[i]);
    if (!looks[i] || !looks[i]->disk || i >= needed.size()) continue;
    Disk& disk = *looks[i]->disk;
    if (paths[i] == "/") disk.is_writable = true;  // Nothing of ours is written there.
    if (i == 0) {
      health.shared_memory = disk;
    } else if (seen.insert({looks[i]->filesystem, disk.bytes}).second || !disk.is_writable) {
      health.disks.push_back(disk);
    }
  }
}

}  // namespace clusterctl

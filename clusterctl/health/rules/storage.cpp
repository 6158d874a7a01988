#include <algorithm>

#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t mib = int64_t{1} << 20;
constexpr int64_t min_free_bytes = 500 * mib;
// A twentieth of a large disk is still plenty.
constexpr int64_t plenty_bytes = 10'240 * mib;
constexpr int64_t min_shared_bytes = 1024 * mib;

void check_disk(const Disk& disk, std::vector<Finding>& findings) {
  const auto add = [&](const char* check, const std::string& message, const char* fix) {
    findings.push_back({check, Severity::warn, disk.path + " " + message, fix});
  };
  if (!disk.is_writable) {
    add("disk.read_only", "cannot be written",
        "look for disk errors in dmesg, or correct its permissions");
  } else if (disk.bytes > 0 &&
             disk.free_bytes < std::clamp(disk.bytes / 20, min_free_bytes, plenty_bytes)) {
    add("disk.full",
        format_text("has {} free of {}", size_text(disk.free_bytes), size_text(disk.bytes)),
        "free some space; clusterctl clean removes old jobs");
  }
  if (disk.inodes > 0 && disk.free_inodes <= (disk.inodes - 1) / 20) {
    add("disk.inodes",
        format_text("has {} of its {} inodes free, under 5%", disk.free_inodes, disk.inodes),
        "remove or pack many small files");
  }
}

}  // namespace

void check_storage(HostReport& report) {
  const HostHealth& health = report.facts->health;
  for (const Disk& disk : health.disks) check_disk(disk, report.findings);
  if (const std::string& store = report.facts->temporary_store; !store.empty()) {
    report.findings.push_back(
        {"disk.temporary_store", Severity::warn,
         format_text(
             "its home cannot be written, so jobs are kept in {}, where systemd removes files "
             "after 30 days",
             store),
         "fetch results soon, give jobs an --output, or link ~/.clusterctl to a disk of yours"});
  }
  for (const auto& path : health.hung_mounts) {
    report.findings.push_back({"disk.hung_mount", Severity::warn,
                               path + " does not answer, and would hang whatever reads it",
                               "check its server; umount -f -l, as root, takes it away"});
  }
  for (const auto& [name, state] : health.unhealthy_filesystems) {
    report.findings.push_back({"disk.filesystem", Severity::warn,
                               format_text("{} reports its state as '{}'", name, state),
                               "see dmesg, or zpool status"});
  }
  const auto& shared = health.shared_memory;
  if (!shared || !shared->is_writable ||
      (shared->bytes > 0 && shared->free_bytes < min_shared_bytes)) {
    report.findings.push_back(
        {"disk.shared_memory", Severity::warn,
         !shared || !shared->is_writable
             ? "/dev/shm cannot be written"
             : format_text("/dev/shm has {} free, and NCCL and data loaders want {}",
                           size_text(shared->free_bytes), size_text(min_shared_bytes)),
         "run mount -o remount,size=50%,mode=1777 /dev/shm as root; for a container, give "
         "--shm-size=1g or more"});
  }
}

}  // namespace clusterctl

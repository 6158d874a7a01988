// CPUs and memory, from /proc and /sys under `root` (empty for this machine).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clusterctl {

// The trimmed content of a small file; empty when it cannot be read.
std::string read_value(const std::string& path);
// The first word after `label` in a file of "Label: value" lines.
std::string labelled_value(const std::string& path, std::string_view label);

// "0-2,8" gives 0, 1, 2 and 8.
std::vector<int> parse_cpu_list(std::string_view list);

std::vector<int> allowed_cpus(const std::string& root);
// For each of `cpus`, the first hardware thread of its core, and its socket.
std::vector<int> cores_of(const std::string& root, const std::vector<int>& cpus);
std::vector<int> sockets_of(const std::string& root, const std::vector<int>& cpus);
// The physical cores among these, or the cgroup's quota if that is less.
int usable_cores(const std::string& root, const std::vector<int>& core_of_cpu);
std::optional<int64_t> meminfo_mib(const std::string& root, std::string_view label);
int64_t memory_mib(const std::string& root);

struct CpuTicks {
  int64_t idle = 0;
  int64_t all = 0;

  std::optional<int64_t> busy_percent_since(const CpuTicks& before) const;
};
// Of this machine, since it started.
CpuTicks read_cpu_ticks();

}  // namespace clusterctl

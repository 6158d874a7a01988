// CPUs and memory, from /proc and /sys under `root` (empty for this machine).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clusterctl {

// The trimmed content of a small file; empty when it cannot be read.
std::string read_value(const std::string& path);

// "0-2,8" gives 0, 1, 2 and 8.
std::vector<int> parse_cpu_list(std::string_view list);

std::vector<int> allowed_cpus(const std::string& root);
// The physical cores behind `cpus`, or the cgroup's quota if that is less.
int usable_cores(const std::string& root, const std::vector<int>& cpus);
int64_t memory_mib(const std::string& root);

}  // namespace clusterctl

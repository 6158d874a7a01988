#include "agent/facts/machine.hpp"

#include <algorithm>
#include <set>

#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// A container's own cgroup is mounted as the root, so this is its limit.
std::optional<int64_t> quota_cores(const std::string& root) {
  const std::string cgroup = root + "/sys/fs/cgroup/";
  Strings limit = words(read_value(cgroup + "cpu.max"));
  if (limit.size() != 2) {
    limit = {read_value(cgroup + "cpu/cpu.cfs_quota_us"),
             read_value(cgroup + "cpu/cpu.cfs_period_us")};
  }
  const int64_t quota = parse_integer(limit[0]).value_or(0);
  const int64_t period = parse_integer(limit[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::max<int64_t>(1, quota / period);
}

std::optional<int> topology_number(const std::string& root, int cpu, const char* file) {
  const auto number = leading_number(
      read_value(format_text("{}/sys/devices/system/cpu/cpu{}/topology/{}", root, cpu, file)));
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace

std::string read_value(const std::string& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::string labelled_value(const std::string& path, std::string_view label) {
  for (const auto& line : split(read_value(path), '\n')) {
    const Strings fields = words(line);
    if (fields.size() >= 2 && fields[0] == label) return fields[1];
  }
  return {};
}

std::vector<int> parse_cpu_list(std::string_view list) {
  constexpr int64_t max_cpus = 8192;  // That Linux can be built for.
  std::vector<int> cpus;
  for (const auto& range : split(list, ',')) {
    const Strings ends = split(range, '-');
    const int64_t last = std::min(parse_integer(ends.back()).value_or(-1), max_cpus - 1);
    for (int64_t cpu = parse_integer(ends.front()).value_or(0);
         cpu <= last && std::ssize(cpus) < max_cpus; ++cpu) {
      cpus.push_back(static_cast<int>(cpu));
    }
  }
  return cpus;
}

std::vector<int> allowed_cpus(const std::string& root) {
  auto cpus = parse_cpu_list(labelled_value(root + "/proc/self/status", "Cpus_allowed_list:"));
  // The mask also covers CPUs that could be plugged in but are not.
  const auto online = parse_cpu_list(read_value(root + "/sys/devices/system/cpu/online"));
  if (!online.empty()) {
    std::erase_if(cpus, [&](int cpu) { return !std::ranges::binary_search(online, cpu); });
  }
  return cpus;
}

std::vector<int> cores_of(const std::string& root, const std::vector<int>& cpus) {
  std::vector<int> cores;
  for (const int cpu : cpus)
    cores.push_back(topology_number(root, cpu, "thread_siblings_list").value_or(cpu));
  return cores;
}

std::vector<int> sockets_of(const std::string& root, const std::vector<int>& cpus) {
  std::vector<int> sockets;
  for (const int cpu : cpus)
    sockets.push_back(topology_number(root, cpu, "physical_package_id").value_or(0));
  return sockets;
}

int usable_cores(const std::string& root, const std::vector<int>& core_of_cpu) {
  const std::set<int> cores(core_of_cpu.begin(), core_of_cpu.end());
  const int64_t count = std::max<int64_t>(1, std::ssize(cores));
  return static_cast<int>(std::min(count, quota_cores(root).value_or(count)));
}

std::optional<int64_t> meminfo_mib(const std::string& root, std::string_view label) {
  const auto kib = parse_integer(labelled_value(root + "/proc/meminfo", label));
  return kib ? std::optional(*kib / 1024) : std::nullopt;
}

int64_t memory_mib(const std::string& root) {
  return meminfo_mib(root, "MemTotal:").value_or(0);
}

std::optional<int64_t> CpuTicks::busy_percent_since(const CpuTicks& before) const {
  if (all <= before.all) return std::nullopt;
  return 100 - 100 * (idle - before.idle) / (all - before.all);
}

// "cpu user nice system idle iowait irq softirq steal", and then guests, which user includes.
CpuTicks read_cpu_ticks() {
  const Strings fields = words(split(read_file("/proc/stat", 256).value_or(""), '\n').front());
  CpuTicks ticks;
  for (size_t i = 1; i < std::min<size_t>(fields.size(), 9); ++i) {
    const int64_t count = parse_integer(fields[i]).value_or(0);
    ticks.all += count;
    if (i == 4 || i == 5) ticks.idle += count;
  }
  return ticks;
}

}  // namespace clusterctl

#include "clusterctl/health/rules/readings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

namespace clusterctl {
namespace {

template <class Parts, class Read>
std::string each_once(const Parts& parts, Read read) {
  std::set<std::string> values;
  for (const auto& part : parts) values.insert(std::invoke(read, part));
  values.erase("");
  return join(Strings(values.begin(), values.end()), " and ");
}

template <class Parts, class Read>
std::string least(const Parts& parts, Read read) {
  Count found;
  for (const auto& part : parts) {
    if (const Count value = std::invoke(read, part); value && (!found || value < found))
      found = value;
  }
  return found ? std::to_string(*found) : "";
}

std::string gib(int64_t mib) {
  return std::to_string(std::llround(static_cast<double>(mib) / 1024));
}

void add_gpus(const GpuFacts& facts, Variables& readings) {
  std::vector<GpuHealth> gpus;
  for (const Gpu& gpu : facts.gpus) {
    if (!gpu.lost) gpus.push_back(gpu.health);
  }
  readings.insert(
      {{"gpus", std::to_string(facts.gpus.size())},
       {"gpu_model", each_once(facts.gpus, &Gpu::name)},
       {"gpu_memory_mib", least(facts.gpus, &Gpu::memory_mib)},
       {"busy_gpus", std::to_string(std::ranges::count_if(facts.gpus,
                                                          [](const Gpu& gpu) {
                                                            return !gpu.processes.empty() ||
                                                                   !gpu.reserved_by.empty();
                                                          }))},
       {"driver", facts.driver_version},
       {"cuda", facts.cuda_version},
       {"vbios", each_once(gpus, &GpuHealth::vbios)},
       {"gsp_firmware", each_once(gpus, &GpuHealth::gsp_firmware)},
       {"persistence", each_once(gpus, &GpuHealth::persistence)},
       {"ecc", each_once(gpus, [](const GpuHealth& gpu) { return gpu.memory.ecc; })},
       {"power_limit_w", least(gpus, &GpuHealth::max_watts)},
       {"application_mhz", least(gpus, &GpuHealth::application_mhz)},
       {"pcie_width", least(gpus, [](const GpuHealth& gpu) { return gpu.links.pcie_width; })},
       {"nvlinks", least(gpus, [](const GpuHealth& gpu) { return gpu.links.nvlinks_up; })}});
}

void add_network(const HostFacts& facts, Variables& readings) {
  std::vector<RdmaPort> ports = facts.health.rdma_ports;
  std::erase_if(ports, [](const RdmaPort& port) { return !port.is_active(); });
  int64_t rdma_gbps = 0;
  for (const RdmaPort& port : ports) rdma_gbps += port.gbps;
  const Interface* fastest = nullptr;
  for (const Interface& one : facts.interfaces) {
    if (!one.up || one.loopback) continue;
    const auto rank = [](const Interface& it) {
      return std::pair(it.default_route, it.speed_mbps);
    };
    if (fastest == nullptr || rank(one) > rank(*fastest)) fastest = &one;
  }
  readings.insert(
      {{"rdma_ports", std::to_string(ports.size())},
       {"rdma_gbps", std::to_string(rdma_gbps)},
       {"rdma_firmware", each_once(ports, &RdmaPort::firmware)},
       {"link_mbps",
        fastest != nullptr && fastest->speed_mbps ? std::to_string(*fastest->speed_mbps) : ""},
       {"mtu", fastest != nullptr ? std::to_string(fastest->mtu) : ""}});
}

}  // namespace

Variables readings_of(const HostFacts& facts) {
  const HostHealth& health = facts.health;
  Variables readings = {
      {"system", health.system},
      {"kernel", health.kernel},
      {"bios", health.bios},
      {"cpu_model", health.cpu_model},
      {"cpus", std::to_string(facts.cpus.size())},
      {"memory_gib", gib(facts.memory_mib)},
      {"swap_gib", gib(health.swap_mib)},
      {"nvme_drives", std::to_string(health.nvme_drives)},
      {"memlock_kib",
       health.memlock_bytes ? std::to_string(*health.memlock_bytes / 1024) : "unlimited"},
      {"load", format_text("{:.1f}", health.load)},
      {"other_users", std::to_string(health.other_users.size())},
      {"mpi", facts.environment.mpi_version}};
  add_gpus(facts.gpu, readings);
  add_network(facts, readings);
  return readings;
}

bool is_passing(const std::string& reading) {
  return reading == "load" || reading == "other_users" || reading == "busy_gpus";
}

std::map<std::string, int64_t> counters_of(const HostFacts& facts) {
  std::map<std::string, int64_t> counters;
  for (const Gpu& gpu : facts.gpu.gpus) {
    if (gpu.lost) continue;
    const auto add = [&](const char* what, int64_t count) {
      counters[format_text("GPU {}: {}", gpu.index, what)] = count;
    };
    add("uncorrectable memory errors", gpu.health.memory.lifetime_uncorrectable);
    add("remapped rows", gpu.health.memory.remapped_rows);
    add("retired pages", gpu.health.memory.retired_pages);
    add("NVLink retries", gpu.health.links.nvlink_retries);
  }
  for (const RdmaPort& port : facts.health.rdma_ports) {
    counters[port.name + ": times down"] = port.times_down;
    counters[port.name + ": symbol errors"] = port.symbol_errors;
  }
  return counters;
}

}  // namespace clusterctl

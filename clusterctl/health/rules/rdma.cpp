// InfiniBand, RoCE and EFA.
#include <algorithm>

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "clusterctl/health/rules/fast_network.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t max_times_down = 5;
constexpr int64_t max_symbol_errors = 1000;
// systemd's default is 8 MiB, and some systems give an eighth of the memory.
constexpr int64_t min_memlock_bytes = int64_t{4} << 30;

const std::string cable = "reseat or swap its cable, and look at the switch's port";

// Many cards have a port that was never plugged in. So one that is down counts only if it has been
// up, or if most of its like are.
void check_port(const RdmaPort& port, const std::vector<RdmaPort>& all,
                std::vector<Finding>& findings) {
  int64_t siblings = 0;
  int64_t active_siblings = 0;
  int64_t faster_siblings = 0;
  int64_t best_gbps = 0;
  for (const RdmaPort& other : all) {
    if (other.board != port.board || other.link_layer != port.link_layer) continue;
    ++siblings;
    if (!other.is_active()) continue;
    ++active_siblings;
    faster_siblings += other.gbps > port.gbps ? 1 : 0;
    best_gbps = std::max(best_gbps, other.gbps);
  }
  const auto add = [&](const char* check, const std::string& message, const std::string& fix) {
    findings.push_back({check, Severity::warn, port.name + " " + message, fix});
  };
  if (port.state == "INIT" || port.state == "ARMED") {
    add("rdma.port", format_text("has a link, but is {}, not ACTIVE", port.state),
        "start a subnet manager, such as opensm");
  } else if (!port.is_active()) {
    const bool is_only_hope = active_siblings == 0 && port.link_layer != "Ethernet";
    if (port.times_down > 0 || 2 * active_siblings > siblings || is_only_hope)
      add("rdma.port", "is " + port.state, cable);
    return;
  } else if (2 * faster_siblings > siblings) {
    add("rdma.rate", format_text("runs at {} Gb/s, and similar ports at {}", port.gbps, best_gbps),
        cable);
  }
  if (port.times_down >= max_times_down) {
    add("rdma.flapping",
        format_text("has gone down {} times, and the limit is {}", port.times_down, max_times_down),
        cable);
  }
  if (port.symbol_errors >= max_symbol_errors) {
    add("rdma.errors",
        format_text("has {} symbol errors, and the limit is {}", port.symbol_errors,
                    max_symbol_errors),
        cable);
  }
}

// NVIDIA's open module can do without it, through dma-buf, from Linux 5.12 on.
bool lacks_peer_memory(const HostFacts& facts) {
  const HostHealth& health = facts.health;
  const Strings version = split(health.kernel + ".", '.');
  const bool has_dma_buf = health.software.has_open_module &&
                           std::pair(leading_number(version[0]), leading_number(version[1])) >=
                               std::pair(Count(5), Count(12));
  return has_server_gpus(facts) && health.software.has_nvidia_module && health.efa_devices == 0 &&
         !health.software.has_peer_memory && !has_dma_buf;
}

void check_access(HostReport& report) {
  const HostHealth& health = report.facts->health;
  const EnvironmentFacts& environment = report.facts->environment;
  const bool is_efa = fast_network_of(health) == "EFA";
  if (const Strings libraries = missing_network_libraries(*report.facts); !libraries.empty()) {
    const std::string software = is_efa ? "AWS's EFA software with aws-ofi-nccl" : "rdma-core";
    report.findings.push_back({"rdma.libraries", Severity::warn,
                               format_text("the loader does not find {}{}", join(libraries, ", "),
                                           environment.image ? " in the image" : ""),
                               environment.image ? format_text("install {} in the image", software)
                               : is_efa          ? "run clusterctl bootstrap efa"
                                                 : "install rdma-core and its providers"});
  }
  if (is_efa && !report.facts->gpu.gpus.empty() &&
      contains(environment.network_libraries, "libfabric.so.1") &&
      !contains(environment.network_libraries, "libcudart.so")) {
    report.findings.push_back(
        {"rdma.cuda_runtime", Severity::warn,
         "the loader does not find libcudart.so, which Libfabric opens to reach GPU memory",
         "put a CUDA toolkit's lib64 on the loader's path, or link that name to libcudart.so.12"});
  }
  for (const auto& device : health.software.forbidden_devices) {
    if (!device.starts_with("/dev/infiniband")) continue;
    report.findings.push_back({"rdma.access", Severity::warn,
                               format_text("{} cannot open {}", report.facts->user, device),
                               "load ib_uverbs; in a container, pass /dev/infiniband in"});
    break;
  }
  if (health.memlock_bytes && *health.memlock_bytes < min_memlock_bytes) {
    report.findings.push_back(
        {"rdma.memlock", Severity::warn,
         format_text("ranks may lock {} of memory, and RDMA needs it unlimited",
                     size_text(*health.memlock_bytes)),
         "run clusterctl bootstrap tuning; if that does not help, sshd needs UsePAM yes"});
  }
  if (lacks_peer_memory(*report.facts)) {
    report.findings.push_back(
        {"rdma.peer_memory", Severity::warn,
         "nvidia_peermem is not loaded, so traffic between hosts goes through their own memory",
         "run modprobe nvidia_peermem as root, and list it in /etc/modules-load.d"});
  }
}

}  // namespace

void check_rdma(HostReport& report) {
  const HostHealth& health = report.facts->health;
  for (const RdmaPort& port : health.rdma_ports)
    check_port(port, health.rdma_ports, report.findings);
  const auto working = std::ranges::count(health.rdma_ports, "EFA", &RdmaPort::link_layer);
  if (working < health.efa_devices) {
    report.findings.push_back(
        {"rdma.efa", Severity::warn,
         format_text("the driver has {} of its {} EFA devices", working, health.efa_devices),
         "run clusterctl bootstrap efa"});
  }
  if (!fast_ports(health).empty()) check_access(report);
}

}  // namespace clusterctl

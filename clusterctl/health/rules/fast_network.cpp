#include "clusterctl/health/rules/fast_network.hpp"

#include <algorithm>
#include <map>

namespace clusterctl {

std::vector<RdmaPort> fast_ports(const HostHealth& health) {
  // Most servers' ordinary network cards can do RoCE, and nobody means them to.
  constexpr int64_t min_roce_gbps = 100;
  std::vector<RdmaPort> ports = health.rdma_ports;
  std::erase_if(ports, [](const RdmaPort& port) {
    return !port.is_active() || (port.link_layer == "Ethernet" && port.gbps < min_roce_gbps);
  });
  if (ports.empty()) return ports;
  std::map<std::string, int64_t> gbps_of;
  for (const RdmaPort& port : ports) gbps_of[port.link_layer] += port.gbps;
  const RdmaPort best = std::ranges::max(ports, {}, [&](const RdmaPort& port) {
    return std::tuple(port.link_layer == "EFA", gbps_of[port.link_layer], port.link_layer,
                      port.gbps);
  });
  // Far slower ports are for storage or management, such as those to a B200 board's switches.
  std::erase_if(ports, [&](const RdmaPort& port) {
    return port.link_layer != best.link_layer || 2 * port.gbps < best.gbps;
  });
  return ports;
}

std::string fast_network_of(const HostHealth& health) {
  const std::vector<RdmaPort> ports = fast_ports(health);
  if (ports.empty()) return {};
  return ports.front().link_layer == "Ethernet" ? "RoCE" : ports.front().link_layer;
}

std::string efa_plugin_name(const EnvironmentFacts& environment) {
  for (const char* name : {"aws-ofi", "ofi"}) {
    if (contains(environment.network_libraries, format_text("libnccl-net-{}.so", name)))
      return name;
  }
  return {};
}

Strings missing_network_libraries(const HostFacts& facts) {
  const EnvironmentFacts& environment = facts.environment;
  const std::string network = fast_network_of(facts.health);
  const bool is_known =
      environment.error.empty() && (!environment.image || !environment.image->id.empty());
  if (network.empty() || !is_known) return {};
  Strings wanted = {"libibverbs.so.1"};
  if (network == "EFA" && !facts.gpu.gpus.empty()) {
    wanted.emplace_back("libfabric.so.1");
    if (efa_plugin_name(environment).empty() && !environment.settings.contains("NCCL_NET_PLUGIN")) {
      wanted.emplace_back("libnccl-net.so");
    }
  }
  std::erase_if(wanted, [&](const std::string& name) {
    return contains(environment.network_libraries, name);
  });
  return wanted;
}

}  // namespace clusterctl

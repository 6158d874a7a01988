#include "clusterctl/job/plan/nccl.hpp"

#include <algorithm>

#include "clusterctl/health/rules/fast_network.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"

namespace clusterctl {
namespace {

bool spans_hosts(const Placement& placement) {
  return placement.on_gpus && placement.shares.size() > 1;
}

// The user's NCCL variables, and below them the host's own.
Variables given_settings(const HostFacts& host, const JobRequest& request) {
  Variables given = request.variables;
  given.insert(host.environment.settings.begin(), host.environment.settings.end());
  std::erase_if(given, [](const auto& one) {
    return !contains(Strings{"NCCL_IB_DISABLE", "NCCL_IB_HCA", "NCCL_NET", "NCCL_NET_PLUGIN"},
                     one.first);
  });
  return given;
}

// The setting that keeps NCCL off that network, if there is one. NCCL_IB_DISABLE leaves EFA alone.
std::string setting_against(const std::string& network, const Variables& settings) {
  for (const auto& [name, value] : settings) {
    if ((name == "NCCL_NET" && lower(value) == "socket") ||
        (network == "EFA" ? name == "NCCL_NET_PLUGIN" && value == "none"
                          : name == "NCCL_IB_DISABLE" && value != "0")) {
      return format_text("{}={}", name, value);
    }
  }
  return {};
}

bool has_active_port(const HostFacts& host) {
  return std::ranges::any_of(host.health.rdma_ports, &RdmaPort::is_active);
}

bool is_equipped(const HostReport& report) {
  const HostHealth& health = report.facts->health;
  return !fast_ports(health).empty() || health.efa_devices > 0 ||
         std::ranges::count(health.rdma_ports, "InfiniBand", &RdmaPort::link_layer) > 0;
}

// "=mlx5_0:1,mlx5_1:1". Without "=", mlx5_1 would match mlx5_10 too.
std::string port_list(const HostFacts& host) {
  Strings names;
  for (const RdmaPort& port : fast_ports(host.health))
    names.push_back(join(split(port.name, '/'), ":"));
  return "=" + join(names, ",");
}

std::optional<Finding> find_fallback(const HostReport& report, const std::string& network,
                                     const Placement& placement, const JobRequest& request) {
  const auto finding = [](Severity severity, const std::string& why, const std::string& fix) {
    return Finding{
        "network.fallback", severity,
        "NCCL would use TCP, or fail, in place of the fast network: " + why,
        fix + (severity == Severity::fail ? "; or accept TCP with --ignore network.fallback" : "")};
  };
  const HostFacts& host = *report.facts;
  if (!setting_against(network, request.variables).empty()) return std::nullopt;
  if (network.empty()) {
    const std::string own = fast_network_of(host.health);
    const std::string first = fast_network_of(placement.reports.front().facts->health);
    if (!own.empty() && (own == first || first.empty())) return std::nullopt;
    // EFA needs nothing but its driver, while a port may never have had a cable.
    const bool lacks_driver = own.empty() && host.health.efa_devices > 0;
    return finding(
        lacks_driver ? Severity::fail : Severity::warn,
        own.empty() ? "it has no active port" : format_text("it has {}, not {}", own, first),
        lacks_driver ? "run clusterctl bootstrap efa" : "see clusterctl check");
  }
  const std::string setting = setting_against(network, given_settings(host, request));
  if (!setting.empty()) {
    return finding(Severity::warn, "its environment has " + setting,
                   "unset that, unless it is intended");
  }
  std::optional<Finding> uncertainty;
  for (const Finding& one : report.findings) {
    if (one.check == "rdma.libraries" || one.check == "rdma.access") {
      return finding(Severity::fail, one.message, one.fix);
    }
    if (one.check == "rdma.memlock" || one.check == "rdma.cuda_runtime") {
      uncertainty = finding(Severity::warn, one.message, one.fix);
    }
  }
  return uncertainty;
}

}  // namespace

std::string shared_fast_network(const Placement& placement) {
  if (!spans_hosts(placement)) return {};
  std::string network = fast_network_of(placement.reports.front().facts->health);
  for (const HostReport& report : placement.reports) {
    if (fast_network_of(report.facts->health) != network) return {};
  }
  return network;
}

NcclSetup set_up_nccl(const Placement& placement, const HostFacts& host,
                      const JobRequest& request) {
  if (!spans_hosts(placement)) return {};
  const std::string network = shared_fast_network(placement);
  const Variables given = given_settings(host, request);
  NcclSetup setup{.expects_rdma = !network.empty() && setting_against(network, given).empty()};
  if (network == "EFA") {
    const std::string plugin = efa_plugin_name(host.environment);
    if (!plugin.empty() && !given.contains("NCCL_NET_PLUGIN"))
      setup.variables["NCCL_NET_PLUGIN"] = plugin;
  } else if (!network.empty()) {
    if (setup.expects_rdma && !given.contains("NCCL_IB_HCA"))
      setup.variables["NCCL_IB_HCA"] = port_list(host);
  } else if (has_active_port(host) && given.empty()) {
    setup.variables["NCCL_IB_DISABLE"] = "1";
  }
  return setup;
}

std::optional<Choice> describe_nccl(const Placement& placement, const JobRequest& request) {
  if (!spans_hosts(placement)) return std::nullopt;
  const std::string network = shared_fast_network(placement);
  const HostFacts& first = *placement.reports.front().facts;
  Strings given;
  for (const auto& [name, value] : given_settings(first, request))
    given.push_back(name + "=" + value);
  if (!given.empty()) {
    const bool is_off = !setting_against(network, given_settings(first, request)).empty();
    return Choice{"nccl",
                  is_off            ? "TCP"
                  : network.empty() ? "its own choice"
                                    : network,
                  join(given, " ") + " is set"};
  }
  Strings with_ports;
  for (const HostReport& report : placement.reports) {
    if (has_active_port(*report.facts)) with_ports.push_back(report.name);
  }
  if (with_ports.empty()) return Choice{"nccl", "TCP", "no host has an active RDMA port"};
  if (network.empty()) {
    return Choice{"nccl", "TCP, with NCCL_IB_DISABLE=1 on " + fold_names(with_ports),
                  "not all hosts have InfiniBand, EFA, or RoCE of 100 Gb/s"};
  }
  const auto ports = std::ssize(fast_ports(first.health));
  const auto others = std::ranges::count_if(first.health.rdma_ports, &RdmaPort::is_active) - ports;
  return Choice{"nccl", format_text("{}, {}", network, counted(ports, "port")),
                network == "EFA" ? "through aws-ofi-nccl"
                : others > 0     ? format_text("NCCL_IB_HCA leaves out {} of another kind or speed",
                                               counted(others, "port"))
                                 : "NCCL_IB_HCA names every active port"};
}

void check_fallback(Placement& placement, const JobRequest& request) {
  if (!spans_hosts(placement) || std::ranges::none_of(placement.reports, is_equipped)) return;
  const std::string network = shared_fast_network(placement);
  for (HostReport& report : placement.reports) {
    const auto finding = find_fallback(report, network, placement, request);
    if (!finding) continue;
    // It repeats that one.
    std::erase_if(report.findings,
                  [&](const Finding& one) { return finding->message.ends_with(one.message); });
    report.findings.push_back(*finding);
  }
}

}  // namespace clusterctl

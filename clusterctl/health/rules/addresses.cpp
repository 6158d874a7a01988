#include "clusterctl/health/rules/addresses.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

bool is_overlay(std::string_view name) {
  static const Strings prefixes =
      words("docker br- virbr veth cni flannel cali cilium lxc lxd podman tun tailscale wg zt");
  return std::ranges::any_of(prefixes,
                             [&](const auto& prefix) { return name.starts_with(prefix); });
}

std::vector<Attachment> all_attachments(const HostFacts& facts) {
  std::vector<Attachment> attachments;
  for (const auto& interface : facts.interfaces) {
    if (!interface.up || interface.loopback) continue;
    for (const auto& [ip, prefix] : interface.addresses) {
      const auto subnet = subnet_of(ip, prefix);
      if (!subnet) continue;
      // Servers have a link-local address for the USB link to their management controller.
      const bool overlay = is_overlay(interface.name) || ip.starts_with("169.254.");
      attachments.push_back({interface.name, ip, *subnet, interface.mtu, interface.speed_mbps,
                             interface.default_route, overlay});
    }
  }
  std::ranges::stable_sort(attachments, {}, [](const Attachment& one) {
    return std::tuple(one.overlay, -one.speed_mbps.value_or(0), !one.default_route);
  });
  return attachments;
}

}  // namespace

std::optional<std::string> subnet_of(const std::string& ip, int prefix) {
  in_addr address{};
  if (prefix < 0 || prefix > 32 || ::inet_pton(AF_INET, ip.c_str(), &address) != 1)
    return std::nullopt;
  address.s_addr &= htonl(static_cast<uint32_t>(0xFFFFFFFF00000000ULL >> prefix));
  char text[INET_ADDRSTRLEN];
  return format_text("{}/{}", ::inet_ntop(AF_INET, &address, text, sizeof text), prefix);
}

std::vector<std::vector<Attachment>> attachments_of(const Reports& reports) {
  std::vector<std::vector<Attachment>> all(reports.size());
  std::map<std::string, std::set<std::string>> machines_with;
  for (size_t i = 0; i < reports.size(); ++i) {
    if (!reports[i].facts) continue;
    all[i] = all_attachments(*reports[i].facts);
    for (const auto& one : all[i]) machines_with[one.ip].insert(reports[i].facts->machine_id);
  }
  for (auto& attachments : all) {
    std::erase_if(attachments,
                  [&](const Attachment& one) { return machines_with[one.ip].size() > 1; });
  }
  return all;
}

}  // namespace clusterctl

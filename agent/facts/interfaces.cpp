#include "agent/facts/interfaces.hpp"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "agent/facts/machine.hpp"
#include "common/os/ip.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

int prefix_length(const sockaddr* mask) {
  if (mask->sa_family == AF_INET) {
    return std::popcount(reinterpret_cast<const sockaddr_in*>(mask)->sin_addr.s_addr);
  }
  int bits = 0;
  for (const uint8_t byte : reinterpret_cast<const sockaddr_in6*>(mask)->sin6_addr.s6_addr) {
    bits += std::popcount(byte);
  }
  return bits;
}

Strings interfaces_with_default_route() {
  constexpr size_t mask_column = 7;
  Strings names;
  for (const auto& line : split(read_value("/proc/net/route"), '\n')) {
    const Strings columns = words(line);
    if (columns.size() > mask_column && columns[mask_column] == "00000000") {
      names.push_back(columns[0]);
    }
  }
  return names;
}

Interface describe(const ifaddrs& entry, const Fd& socket) {
  Interface interface{.name = entry.ifa_name,
                      .up = (entry.ifa_flags & IFF_RUNNING) != 0,
                      .loopback = (entry.ifa_flags & IFF_LOOPBACK) != 0};
  ifreq request{};
  interface.name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (::ioctl(socket.get(), SIOCGIFMTU, &request) == 0) interface.mtu = request.ifr_mtu;
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (::ioctl(socket.get(), SIOCETHTOOL, &request) == 0) {
    const auto speed = static_cast<int32_t>(ethtool_cmd_speed(&settings));
    if (speed > 0) interface.speed_mbps = speed;
  }
  return interface;
}

}  // namespace

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const Strings routed = interfaces_with_default_route();

  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || entry->ifa_netmask == nullptr) continue;
    const std::string ip = Endpoint(entry->ifa_addr).ip();
    if (ip.starts_with("fe80:")) continue;
    auto known = std::ranges::find(interfaces, entry->ifa_name, &Interface::name);
    if (known == interfaces.end()) {
      known = interfaces.insert(known, describe(*entry, socket));
      known->default_route = contains(routed, known->name);
    }
    known->addresses.push_back({ip, prefix_length(entry->ifa_netmask)});
  }
  return interfaces;
}

}  // namespace clusterctl

// Which of a host's addresses could carry traffic to its peers.
#pragma once

#include "clusterctl/health/rules/report.hpp"

namespace clusterctl {

struct Attachment {
  std::string interface;
  std::string ip;
  std::string subnet;  // "10.0.0.0/24"
  int mtu = 0;
  std::optional<int64_t> speed_mbps;
  bool default_route = false;
  bool overlay = false;  // Named like a container's bridge or a VPN: a last resort.
};

// Nothing when `ip` is not an IPv4 address.
std::optional<std::string> subnet_of(const std::string& ip, int prefix);

// For each report, its IPv4 addresses that are up and that no other machine has too, as every
// machine has docker0's. Fastest first, and overlays last.
std::vector<std::vector<Attachment>> attachments_of(const Reports& reports);

}  // namespace clusterctl

// Which of a host's RDMA ports a job should use, and what NCCL needs for them.
#pragma once

#include "common/model/facts.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Those of the kind with the most bandwidth, as far as they are evidently meant for jobs.
std::vector<RdmaPort> fast_ports(const HostHealth& health);
// "EFA", "InfiniBand" or "RoCE"; empty without such ports.
std::string fast_network_of(const HostHealth& health);

// The libraries without which NCCL cannot use those ports, and that the environment lacks.
Strings missing_network_libraries(const HostFacts& facts);
// What NCCL_NET_PLUGIN must be for NCCL to load AWS's plugin; empty when it need not be set.
std::string efa_plugin_name(const EnvironmentFacts& environment);

}  // namespace clusterctl

// What we tell Open MPI 5 or 4.1.
#pragma once

#include "clusterctl/job/plan/network.hpp"
#include "clusterctl/job/plan/placement.hpp"

namespace clusterctl {

struct MpiLaunch {
  Strings arguments;  // Everything between "mpirun" and the program.
  std::string hostfile;
  // By share, the spares' coming last. Open MPI takes daemons that report one host name for one
  // node, so the hosts of a cloned image need other names for it.
  std::map<size_t, std::string> daemon_hostnames;
  // The user or a host has set btl_tcp_if_exclude, and Open MPI aborts if we then set its opposite.
  bool must_exclude_interfaces = false;

  // The variable that keeps a host's MPI traffic on that interface.
  std::pair<std::string, std::string> interface_setting(const HostFacts& host,
                                                        const std::string& interface) const;
};

MpiLaunch plan_mpirun(const Placement& placement, const Network& network, const JobRequest& request,
                      const Placement& spares);

}  // namespace clusterctl

// What we tell Open MPI 5 or 4.1.
#pragma once

#include "clusterctl/plan/network.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

struct MpiLaunch {
  Strings arguments;  // Everything between "mpirun" and the program.
  std::string hostfile;
  // By share, the spares' coming last. Open MPI takes daemons that report one host name for one
  // node, so the hosts of a cloned image need other names for it.
  std::map<size_t, std::string> daemon_hostnames;
};

MpiLaunch plan_mpirun(const Placement& placement, const Network& network,
                      const Strings& user_options, const Placement& spares);

}  // namespace clusterctl

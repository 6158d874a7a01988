// What we tell Open MPI 5.
#pragma once

#include "clusterctl/plan/network.hpp"
#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

struct MpiLaunch {
  Strings arguments;  // Everything between "mpirun" and the program.
  std::string hostfile;
};

MpiLaunch plan_mpirun(const Placement& placement, const Network& network,
                      const Strings& user_options);

}  // namespace clusterctl

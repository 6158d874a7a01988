#pragma once

#include "clusterctl/cloud/ec2/launch_plan.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

struct Launch {
  std::string token;
  std::string subnet;
  Variables tags;
  int64_t ends_us = 0;  // 0 for never.
};

// The input of RunInstances, for an offer whose key pair and groups exist: all instances or none.
Json launch_request(const LaunchPlan& plan, const Launch& launch);

}  // namespace clusterctl

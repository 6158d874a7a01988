#pragma once

#include <functional>

#include "clusterctl/cloud/ec2/launch_plan.hpp"
#include "clusterctl/cloud/ec2/request_journal.hpp"

namespace clusterctl {

struct Provisioning {
  Variables aws_settings;
  const RequestJournal& note;
  std::function<void(const std::string&)> tell;
  bool may_bill = false;  // Set as soon as anything that costs may exist.
};

// Sees a request through that an earlier `up` has left open, and returns the fleet after it.
Task<Ec2Fleet> settle_launch(Provisioning& provisioning, Ec2Fleet fleet);

// Makes what is missing, and returns once every instance runs and has its address.
Task<Ec2Fleet> provision(Provisioning& provisioning, LaunchPlan plan);

}  // namespace clusterctl

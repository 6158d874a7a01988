// EC2 instances that clusterctl did not provision.
#pragma once

#include "clusterctl/remote/inventory/host.hpp"
#include "common/async/task.hpp"

namespace clusterctl {

// "ec2:TAG=VALUE[,TAG=VALUE...]", or the same after "ec2-private:".
bool is_ec2_source(const std::string& source);

// Those that run and have all these tags, the oldest first. Throws Error.
Task<Inventory> list_tagged_instances(std::string source);

}  // namespace clusterctl

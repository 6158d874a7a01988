#pragma once

#include "clusterctl/cloud/ec2/provision.hpp"

namespace clusterctl {

// Ends the instances, waits until they are gone, and removes all else that has the fleet's tag.
// Throws Error; a repeat goes on from there.
Task<> release(Provisioning& provisioning, Ec2Fleet fleet);

}  // namespace clusterctl

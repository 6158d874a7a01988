// How an instance was provisioned. Its tags keep what EC2's description of it does not say for
// sure.
#pragma once

#include "clusterctl/cloud/ec2/resources.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

Variables terms_as_tags(const FleetSpec& spec);
FleetSpec terms_of(const Json& instance);

// New instances join those that exist, so `spec` takes from them all that it leaves open. Throws
// InputError where it contradicts them.
void inherit_terms(FleetSpec& spec, const Ec2Fleet& fleet);

}  // namespace clusterctl

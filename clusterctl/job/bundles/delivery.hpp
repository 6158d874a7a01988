#pragma once

#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/bundle_requests.hpp"

namespace clusterctl {

// The list of a bundle that this machine or one of these hosts has. Throws Error.
Task<Bundle> locate_bundle(Fleet& fleet, std::string id, std::vector<size_t> hosts);

struct BundleDelivery {
  Strings hosts;      // That lacked it,
  int64_t bytes = 0;  // and the size of the packages that any of them lacked.
};

// Gives the bundle to `hosts`, unless it `only_looks`. Packages that this machine lacks come from
// one of `holders`. Throws Error.
Task<BundleDelivery> deliver_bundle(Fleet& fleet, Bundle bundle, std::vector<size_t> hosts,
                                    std::vector<size_t> holders, bool only_looks);

}  // namespace clusterctl

// Getting an image to the hosts.
#pragma once

#include "clusterctl/ops/copy/host_copy.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/image_requests.hpp"

namespace clusterctl {

// Each of them pulls it from its registry, with our login if that is ECR. Throws Error.
Task<> pull_on_hosts(Fleet& fleet, std::vector<size_t> hosts, std::string image,
                     Variables aws_settings);

// That host pulls what the tag names now, unless its image is from no registry. Throws Error.
Task<ImageDigest> resolve_on_host(Fleet& fleet, size_t host, std::string image,
                                  Variables aws_settings);

// Without a registry: it leaves this machine once, for the hosts that lack it. One of `copies` for
// each host.
Task<> send_image(Fleet& fleet, std::string image, bool may_relay, std::vector<HostCopy>& copies);

}  // namespace clusterctl

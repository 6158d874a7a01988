// The environments and models that the controller has sent to this host.
#pragma once

#include <set>

#include "common/async/loop.hpp"
#include "common/model/bundle_requests.hpp"

namespace clusterctl {

// Empty unless the host has it whole.
std::string bundle_folder(const std::string& id);
// The same. Throws Error.
std::string require_bundle(const std::string& id);

BundlePlace find_bundle(const FindBundle& request);
Task<> assemble_bundle(AssembleBundle request);

// Returns the bytes that it freed.
int64_t remove_bundles_except(const std::set<std::string>& ids);

}  // namespace clusterctl

// A host's facts as a flat list of named values: what peers are compared by, what --expect tests,
// and what --save keeps.
#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Each is empty where it does not apply. Where a host's parts differ, a number is their least.
Variables readings_of(const HostFacts& facts);
// Whether it moves with the host's use, and so is no news when it has changed.
bool is_passing(const std::string& reading);

// Errors of each part, which should never rise.
std::map<std::string, int64_t> counters_of(const HostFacts& facts);

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// A line for each job that would be lost with the hosts' disks, or might be.
Task<Strings> find_unsaved_work(Fleet& fleet);

}  // namespace clusterctl

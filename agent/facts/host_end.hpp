// Whether and when this host goes.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/host_end.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

Task<HostEnd> find_host_end();

// Returns once it is time to stop the host's jobs, which may be never.
Task<EndNotice> await_end_notice();

}  // namespace clusterctl

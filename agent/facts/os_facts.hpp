#pragma once

#include "common/async/task.hpp"
#include "common/model/step_requests.hpp"

namespace clusterctl {

Task<OsFacts> describe_host(DescribeHost request);

// Only the facts that /etc/os-release gives.
OsFacts read_os_release();

}  // namespace clusterctl

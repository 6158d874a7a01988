#pragma once

#include "common/model/file_requests.hpp"

namespace clusterctl {

Freed remove_jobs(const RemoveJobs& request);

}  // namespace clusterctl

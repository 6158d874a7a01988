// A runner's part in --output.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/job_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Sends this host's results to the supervisor, for the archives.
Task<> upload_output(const StartRunner& start, std::string address, int port);

}  // namespace clusterctl

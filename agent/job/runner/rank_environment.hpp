#pragma once

#include "agent/job/runner/temp_dirs.hpp"
#include "common/async/loop.hpp"
#include "common/model/job_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// What ranks on this host need, and that stays the same for all attempts.
struct RankEnvironment {
  Variables variables;
  std::string folder;
  std::string program;
};

// Activates the environment and unpacks the --workdir. Throws Error.
Task<RankEnvironment> prepare_rank_environment(const StartRunner& start);

}  // namespace clusterctl

// The folder that holds a program's channels and results, laid out as SageMaker's /opt/ml. It is
// this host's own, and all in it but input/ leads into the job's folder.
#pragma once

#include "agent/job/runner/rank_environment.hpp"

namespace clusterctl {

// As the ranks see it.
std::string ml_folder(const JobRequest& request, const TempDirs& temp_dirs);

// For the shim. Makes it with links, or returns the mounts that make it in a container.
std::vector<Mount> make_ml_folder(const StartRunner& start, const TempDirs& temp_dirs,
                                  const std::vector<Mount>& channels);

// For the runner, at each attempt. Writes its settings, and returns the variables that name it.
Variables furnish_ml_folder(const Job& job, int index, const HostSpec& host,
                            const TempDirs& temp_dirs);

// What the program wrote in output/failure.
std::string stated_failure(const JobRequest& request, const TempDirs& temp_dirs);

}  // namespace clusterctl

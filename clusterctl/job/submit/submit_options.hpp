#pragma once

#include "clusterctl/cli/host_options.hpp"

namespace clusterctl {

// How train, launch and resume go about starting a job. None of it is stored with the job.
struct SubmitOptions {
  HostOptions hosts;
  Duration gpu_wait{};
  bool dry_run = false;
  bool detach = false;
  bool yes = false;
  bool json = false;
};

}  // namespace clusterctl

// The page of `status --html`.
#pragma once

#include "clusterctl/job/state/find.hpp"
#include "common/model/usage.hpp"

namespace clusterctl {

struct JobUsage {
  std::vector<UsageHistory> histories;  // With times by this machine's clock.
  std::vector<LossPoint> losses;
  Strings absent_hosts;
};

// From every host that the job has had, but for the `silent` ones.
Task<JobUsage> gather_usage(Fleet& fleet, JobView job, std::vector<SilentHost> silent);

std::string history_page(const JobView& job, const JobUsage& usage);

}  // namespace clusterctl

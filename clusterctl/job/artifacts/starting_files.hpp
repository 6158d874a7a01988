// Which of a job's files its next attempt starts from, and how they reach its hosts.
#pragma once

#include "clusterctl/job/artifacts/artifact_index.hpp"
#include "clusterctl/job/artifacts/host_stores.hpp"
#include "clusterctl/job/plan/placement.hpp"
#include "common/generations/mirror.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// All that can be learnt of a job before it is resumed.
struct JobRemains {
  JobView job;
  ArtifactIndex artifacts;
  HostStores stores;
  MirrorState output;
};

Task<JobRemains> find_remains(Fleet& fleet, JobSearch search, MirrorState output);

struct StartingPoint {
  Choice choice;
  Strings losses;  // Newer work that exists or may exist, and that the attempt would be without.
  bool has_checkpoint = false;  // Of the trainer.
  std::optional<Generation> generation;
};

Task<StartingPoint> choose_start(Fleet& fleet, const JobRemains& remains,
                                 const Placement& placement, const JobRequest& request);

// Gives the first host what none of the attempt's hosts has, and tells the hosts that the job
// leaves where it goes on. Throws Error.
Task<StartingFiles> bring_start(Fleet& fleet, const JobRemains& remains, const StartingPoint& start,
                                Job next, std::vector<size_t> hosts, Variables aws_settings);

}  // namespace clusterctl

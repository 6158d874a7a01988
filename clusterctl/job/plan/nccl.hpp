// Which network NCCL uses between the hosts of a GPU job.
//
// By itself NCCL takes every active RDMA port, also one that leads nowhere, and then fails. And
// when a library is missing, it falls back to TCP without a word.
#pragma once

#include "clusterctl/job/plan/placement.hpp"

namespace clusterctl {

// The kind of fast network that all the job's hosts have; empty when there is none, or no need.
std::string shared_fast_network(const Placement& placement);

struct NcclSetup {
  Variables variables;  // Never one that the user or the host has set.
  bool expects_rdma = false;
};

// For one of the job's hosts, or a spare.
NcclSetup set_up_nccl(const Placement& placement, const HostFacts& host, const JobRequest& request);

// Nothing for a job on CPUs, or on one host.
std::optional<Choice> describe_nccl(const Placement& placement, const JobRequest& request);

// Adds `network.fallback` to each host that keeps the job off a fast network.
void check_fallback(Placement& placement, const JobRequest& request);

}  // namespace clusterctl

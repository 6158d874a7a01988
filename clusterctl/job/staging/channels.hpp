// Getting channels to the hosts before a job starts.
#pragma once

#include "clusterctl/job/plan/choice.hpp"
#include "clusterctl/job/staging/channel_sources.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

struct StagingSpec {
  std::vector<size_t> hosts;  // The job's in their order, and then its spares.
  int slot_count = 0;
  Variables aws_settings;
  bool dry_run = false;
  Teller tell;
  std::function<bool(const std::string&)> may_go_on;  // Asks the user.
};

// A host that lacks a copy takes it from S3 if it can, and otherwise from this machine or a host
// that has got it. A piped channel needs no copy on a host that can reach S3. Throws Error.
Task<Choice> stage_channel(Fleet& fleet, ChannelSource source, StagingSpec spec);

// Why one of the hosts cannot write below `uri`; empty if all can.
Task<std::string> why_hosts_lack_s3(Fleet& fleet, std::string uri, StagingSpec spec);

}  // namespace clusterctl

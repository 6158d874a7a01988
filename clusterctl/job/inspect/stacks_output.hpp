#pragma once

#include "clusterctl/job/state/find.hpp"
#include "common/model/stacks.hpp"

namespace clusterctl {

struct JobStacks {
  struct Rank {
    std::string host;
    RankStack stack;
  };
  std::vector<Rank> ranks;
  Strings nccl_report;
  std::vector<SilentHost> silent;
};

// `shows_all` lists the frames of libraries too.
void show_stacks(const JobStacks& stacks, bool shows_all);
std::string stacks_json(const JobView& job, const JobStacks& stacks);

}  // namespace clusterctl

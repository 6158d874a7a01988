// How `stacks` and `shell` look into a running attempt. They ask its runner, which is the ranks'
// ancestor and is in their container.
#pragma once

#include "agent/job/runner/local_ranks.hpp"
#include "common/model/rank_requests.hpp"

namespace clusterctl {

// In the runner, until it is cancelled.
Task<> serve_inspections(const SlotContext& slot, LocalRanks& ranks);

// These two run outside it. Both throw Error.
Task<HostStacks> read_stacks(ReadStacks request);
Task<RankSetting> describe_rank(DescribeRank request);

}  // namespace clusterctl

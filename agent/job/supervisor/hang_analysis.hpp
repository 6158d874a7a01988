#pragma once

#include "agent/job/diagnostics/diagnostics.hpp"

namespace clusterctl {

struct HangCulprit {
  int rank = 0;
  std::string reason;  // Follows "rank N".
  std::string fix;
  ErrorTail words;
  std::optional<int> worker;  // As the program numbers it, which under torchrun is not `rank`.
};

struct HangSnapshot {
  std::vector<LiveRank> live_ranks;
  std::vector<int> finished;   // The ranks that have succeeded, the earliest first.
  bool waiting_spins = false;  // NCCL and MPI wait on a CPU; Gloo sleeps on a lock.
};

// The rank that the others are waiting for, if one stands out.
std::optional<HangCulprit> find_hang_culprit(const HangSnapshot& job);

// Those of all the ranks, merged.
std::vector<StackGroup> stack_groups_of(const HangSnapshot& job);

}  // namespace clusterctl

// Where ranks are. A runner reads this from its ranks, and stores it when an attempt fails.
#pragma once

#include <array>

#include "common/model/stack_group.hpp"

namespace clusterctl {

enum class Activity { unknown, stopped, in_kernel, sleeping, reading, locked, running };
constexpr auto enum_names(Activity) {
  return std::to_array<std::string_view>(
      {"unknown", "stopped", "in_kernel", "sleeping", "reading", "locked", "running"});
}

struct ThreadStack {
  static constexpr bool is_stored = true;
  int pid = 0;  // Not the rank's own for a process that it started, such as a data worker.
  std::vector<StackFrame> frames;         // The innermost first.
  Activity activity = Activity::unknown;  // Known for a main thread.
};

// One that a rank has begun, and that has not completed.
struct PendingCollective {
  static constexpr bool is_stored = true;
  std::string name;          // Empty until it is certain that it is still pending.
  int64_t number = 0;        // Within its process group; 0 if that is not known.
  std::vector<int> members;  // Empty for the group of all ranks.
};

struct RankStack {
  static constexpr bool is_stored = true;
  int rank = 0;  // As the program numbers it. Under torchrun, one rank of the job has several.
  std::vector<ThreadStack> threads;  // The main one first.
  std::optional<PendingCollective> collective;
  std::string problem;  // Why its frames could not be read.
};

struct HostStacks {
  static constexpr bool is_stored = true;
  static constexpr std::string_view kind = "host_stacks";
  int format = 1;
  std::vector<RankStack> ranks;
  Strings nccl_report;  // What NCCL's RAS finds wrong.
};

// Of the ranks that run, or else those that were stored when the attempt failed.
struct ReadStacks {
  static constexpr std::string_view kind = "read_stacks";
  using Reply = HostStacks;
  std::string run;
  int index = 0;
};

}  // namespace clusterctl

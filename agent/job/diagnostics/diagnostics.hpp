// What a runner can find out about why a job failed or hangs. The supervisor weighs it.
#pragma once

#include <optional>

#include "common/model/signature.hpp"
#include "common/model/stacks.hpp"

namespace clusterctl {

struct ErrorTail {
  std::string text;       // The error, or failing that the last line.
  bool is_error = false;  // It has the form of one.
  std::string fix;
  std::string signature;
  std::optional<Fault> fault;  // The signature's.
  Strings traceback;
  bool ends_itself = false;  // It said that it would kill itself, since a worker had failed.
};

// A rank that was still there when its job began to end.
struct LiveRank {
  int rank = 0;
  Activity activity = Activity::unknown;
  std::optional<bool> waits_for_peers;  // Only the trainer tells.
  int64_t lines = 0;
  ErrorTail words;
  std::vector<StackGroup> stacks;  // One, or one for each worker that it has started.
};

struct KernelEvent {
  std::optional<int> rank;  // Whose GPU it concerns.
  ErrorTail words;
};

}  // namespace clusterctl

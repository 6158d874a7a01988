#pragma once

#include "common/model/stack_group.hpp"

namespace clusterctl {

struct Cause {
  static constexpr bool is_stored = true;
  std::string host;
  std::optional<int> rank;
  std::string signal;  // Such as "SIGSEGV"; empty when no signal ended the rank.
  std::optional<int> exit_code;
  std::string message;
  std::string fix;
  std::string signature;  // The name of the one that matched.
  std::string kernel;     // What the kernel did or logged at that time.
  std::vector<std::string> traceback;
  std::vector<StackGroup> stacks;  // Where the ranks were, if they hung.
};

}  // namespace clusterctl

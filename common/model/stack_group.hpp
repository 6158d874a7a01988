#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

struct StackFrame {
  static constexpr bool is_stored = true;
  std::string function;
  std::string file;  // Empty for a program that is not Python.
  int line = 0;

  bool operator==(const StackFrame&) const = default;
};

// Ranks that are in the same place, and do the same there.
struct StackGroup {
  static constexpr bool is_stored = true;
  std::vector<int> ranks;  // As the program numbers them.
  std::string host;        // Of the first.
  StackFrame place;        // The innermost of the user's own frames.
  std::string state;       // Such as "all_reduce #1206" or "asleep".
  bool is_in_collective = false;
  std::string callers;  // Tells apart ranks that came to that place by different ways.
};

}  // namespace clusterctl

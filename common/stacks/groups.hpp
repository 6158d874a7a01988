// Reduces ranks' stacks to the few places where they are.
#pragma once

#include "common/model/stacks.hpp"

namespace clusterctl {

// Whether it is outside Python's library and the installed packages, and torch.compile did not
// write it.
bool is_own_frame(const StackFrame& frame);

// A group of that one rank.
StackGroup summarize(const RankStack& stack);

// Joins those that are alike. The smallest come first, and among equals those outside a collective.
std::vector<StackGroup> merge_groups(const std::vector<StackGroup>& groups);

// The group that the others are waiting for, if one stands out. `groups` are merged.
const StackGroup* find_odd_group(const std::vector<StackGroup>& groups);

// "train.py:41", or nothing.
std::string file_and_line(const StackFrame& frame);

}  // namespace clusterctl

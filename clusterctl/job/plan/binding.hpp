#pragma once

#include "clusterctl/job/plan/placement.hpp"

namespace clusterctl {

enum class BoundTo { nothing, socket, numa_node };

struct Binding {
  int threads = 1;       // For each rank.
  bool crowded = false;  // The machine has more ranks than cores.
  BoundTo bound_to = BoundTo::nothing;
  std::vector<RankSpec> ranks;
};

// One for each share. A machine's cores are divided among all its GPUs, since other jobs may use
// the rest of those, or else among its CPU ranks. A rank is bound to the smallest part of the
// machine around its GPU that can give it that many, and never to single cores.
std::vector<Binding> choose_bindings(const Placement& placement);

Choice describe_bindings(const std::vector<Binding>& bindings, bool on_gpus);

}  // namespace clusterctl

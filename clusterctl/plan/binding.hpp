#pragma once

#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

struct Binding {
  int threads = 1;       // For each rank.
  bool crowded = false;  // The machine has more ranks than cores.
  std::vector<RankSpec> ranks;
};

// One for each share. A machine's cores are divided among its ranks as thread counts. A rank is
// confined only to its GPU's NUMA node, never to single cores: other jobs may share the host.
std::vector<Binding> choose_bindings(const Placement& placement);

Choice describe_bindings(const std::vector<Binding>& bindings);

}  // namespace clusterctl

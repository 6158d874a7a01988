#include "clusterctl/plan/binding.hpp"

#include <algorithm>

#include "clusterctl/inventory/ranges.hpp"

namespace clusterctl {
namespace {

// With --per-node, the one process starts a worker for each GPU.
int workers_of(const Share& share) {
  return std::max(share.ranks, static_cast<int>(share.gpus.size()));
}

RankSpec bind_near(const Gpu& gpu, const std::vector<int>& allowed) {
  RankSpec rank;
  std::ranges::set_intersection(gpu.near_cpus, allowed, std::back_inserter(rank.cpus));
  if (rank.cpus.size() == allowed.size() || rank.cpus.size() < 2) rank.cpus.clear();
  return rank;
}

}  // namespace

std::vector<Binding> choose_bindings(const Placement& placement) {
  // Containers on one kernel that may use the same CPUs must share them.
  std::map<std::pair<std::string, std::vector<int>>, int> ranks_on;
  const auto cpus_of = [&](size_t share) {
    const HostFacts& facts = *placement.reports[share].facts;
    return std::pair(facts.kernel_id, facts.cpus);
  };
  for (size_t i = 0; i < placement.shares.size(); ++i)
    ranks_on[cpus_of(i)] += workers_of(placement.shares[i]);

  std::vector<Binding> bindings;
  for (size_t i = 0; i < placement.shares.size(); ++i) {
    const HostFacts& facts = *placement.reports[i].facts;
    const int ranks = ranks_on[cpus_of(i)];
    Binding binding{std::max(1, facts.cores / ranks), ranks > facts.cores, {}};
    const Share& share = placement.shares[i];
    binding.ranks.resize(share.ranks);
    for (int rank = 0; share.ranks == std::ssize(share.gpus) && rank < share.ranks; ++rank) {
      binding.ranks[rank] = bind_near(share.gpus[rank], facts.cpus);
    }
    bindings.push_back(std::move(binding));
  }
  return bindings;
}

Choice describe_bindings(const std::vector<Binding>& bindings) {
  std::vector<int> threads;
  bool bound = false;
  bool crowded = false;
  for (const auto& binding : bindings) {
    threads.push_back(binding.threads);
    crowded |= binding.crowded;
    for (const auto& rank : binding.ranks) bound |= !rank.cpus.empty();
  }
  return {"threads",
          compose("{} a rank, {}", fold_numbers(threads),
                  bound ? "bound to its GPU's NUMA node" : "unbound"),
          crowded ? "there are more ranks than cores"
                  : "each machine's cores, divided among its ranks"};
}

}  // namespace clusterctl

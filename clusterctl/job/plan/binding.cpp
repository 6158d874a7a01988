#include "clusterctl/job/plan/binding.hpp"

#include <algorithm>
#include <set>

#include "clusterctl/remote/inventory/ranges.hpp"

namespace clusterctl {
namespace {

// Nodes differ by a core or two when the system keeps some for itself.
constexpr double min_share_when_bound = 0.85;

struct Domain {
  std::vector<int> cpus;
  std::set<int> cores;
};

Domain domain_around(const Gpu& gpu, const HostFacts& facts, BoundTo size) {
  const size_t known =
      std::min({facts.cpus.size(), facts.core_of_cpu.size(), facts.socket_of_cpu.size()});
  const auto is_near = [&](size_t i) {
    return std::ranges::binary_search(gpu.near_cpus, facts.cpus[i]);
  };
  std::set<int> sockets;
  for (size_t i = 0; i < known; ++i) {
    if (is_near(i)) sockets.insert(facts.socket_of_cpu[i]);
  }
  Domain domain;
  for (size_t i = 0; i < known; ++i) {
    if (size == BoundTo::socket ? !sockets.contains(facts.socket_of_cpu[i]) : !is_near(i)) continue;
    domain.cpus.push_back(facts.cpus[i]);
    domain.cores.insert(facts.core_of_cpu[i]);
  }
  return domain;
}

// Leaves `binding` alone if that would cost any of the host's GPUs its share of the cores.
void try_binding(const Share& share, const HostFacts& facts, BoundTo size, Binding& binding) {
  std::map<int, Domain> domains;
  for (const Gpu& gpu : facts.gpu.gpus) domains[gpu.index] = domain_around(gpu, facts, size);
  int threads = binding.threads;
  for (const auto& [index, domain] : domains) {
    if (domain.cpus.size() < 2 || domain.cpus.size() == facts.cpus.size()) return;
    const auto sharers = std::ranges::count_if(
        domains, [&cpus = domain.cpus](const auto& other) { return other.second.cpus == cpus; });
    threads = std::min(threads, static_cast<int>(std::ssize(domain.cores) / sharers));
  }
  if (threads < min_share_when_bound * binding.threads) return;
  binding.threads = threads;
  binding.bound_to = size;
  for (int rank = 0; rank < share.ranks; ++rank) {
    binding.ranks[rank].cpus = domains[share.gpus[rank].index].cpus;
  }
}

}  // namespace

std::vector<Binding> choose_bindings(const Placement& placement) {
  // Containers on one kernel that may use the same CPUs must share them.
  struct Users {
    int workers = 0;  // With --per-node, the one process starts one for each GPU.
    int gpus = 0;
  };
  std::map<std::pair<std::string, std::vector<int>>, Users> users_of;
  for (size_t i = 0; i < placement.shares.size(); ++i) {
    const HostFacts& facts = *placement.reports[i].facts;
    const Share& share = placement.shares[i];
    Users& users = users_of[{facts.kernel_id, facts.cpus}];
    users.workers += std::max(share.ranks, static_cast<int>(share.gpus.size()));
    if (placement.on_gpus) users.gpus += static_cast<int>(facts.gpu.gpus.size());
  }

  std::vector<Binding> bindings;
  for (size_t i = 0; i < placement.shares.size(); ++i) {
    const HostFacts& facts = *placement.reports[i].facts;
    const Share& share = placement.shares[i];
    const auto [workers, gpus] = users_of[{facts.kernel_id, facts.cpus}];
    Binding& binding =
        bindings.emplace_back(Binding{.threads = std::max(1, facts.cores / std::max(workers, gpus)),
                                      .crowded = workers > facts.cores,
                                      .ranks = std::vector<RankSpec>(share.ranks)});
    for (const BoundTo size : {BoundTo::numa_node, BoundTo::socket}) {
      if (binding.bound_to != BoundTo::nothing || share.ranks != std::ssize(share.gpus)) break;
      try_binding(share, facts, size, binding);
    }
  }
  return bindings;
}

Choice describe_bindings(const std::vector<Binding>& bindings, bool on_gpus) {
  constexpr std::array places = {"unbound", "bound to its GPU's socket",
                                 "bound to its GPU's NUMA node"};
  std::vector<int> threads;
  Strings bound;
  bool crowded = false;
  for (const auto& binding : bindings) {
    threads.push_back(binding.threads);
    crowded |= binding.crowded;
    const char* place = places.at(static_cast<size_t>(binding.bound_to));
    if (!contains(bound, place)) bound.emplace_back(place);
  }
  return {"threads", format_text("{} a rank, {}", fold_numbers(threads), join(bound, " or ")),
          crowded   ? "there are more ranks than cores"
          : on_gpus ? "each machine's cores, divided among all its GPUs"
                    : "each machine's cores, divided among its ranks"};
}

}  // namespace clusterctl

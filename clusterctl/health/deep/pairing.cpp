#include "clusterctl/health/deep/pairing.hpp"

#include "clusterctl/health/deep/pair_search.hpp"
#include "common/async/group.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_turns = 8;

Task<> take_turns(const Pairing& pairing, std::vector<PairMeasure*> pairs) {
  for (PairMeasure* pair : pairs) {
    try {
      co_await pairing.measure(*pair);
    } catch (const Error& error) {
      pair->error = split(error.what(), '\n').front();
    }
  }
}

// Containers on one machine would measure each other's use of its CPUs, so they take turns.
Task<> measure_round(const Reports& reports, const Pairing& pairing,
                     std::vector<PairMeasure>& pairs) {
  std::map<std::string, size_t> seen;
  std::map<std::pair<std::string, size_t>, std::vector<PairMeasure*>> queues;
  for (PairMeasure& pair : pairs) {
    const std::string& machine = reports[pair.first].facts->kernel_id;
    queues[{machine, seen[machine]++ / max_turns}].push_back(&pair);
  }
  TaskGroup running;
  for (const auto& [machine, queue] : queues) running.spawn(take_turns(pairing, queue));
  co_await running.join();
}

Task<> search_among(const Reports& reports, const Pairing& pairing, std::vector<size_t> hosts,
                    bool are_alike, Paired& paired) {
  PairSearch search(hosts.size(), pairing.all_pairs);
  int rounds = 0;
  for (auto round = search.next_round(); !round.empty(); round = search.next_round()) {
    pairing.on_round(++rounds);
    std::vector<PairMeasure> pairs;
    for (const auto& [first, second] : round) pairs.push_back({hosts[first], hosts[second]});
    co_await measure_round(reports, pairing, pairs);
    for (size_t i = 0; i < round.size(); ++i) search.record(round[i], pairs[i].rate);
    paired.pairs.insert(paired.pairs.end(), pairs.begin(), pairs.end());
  }
  const double usual = search.usual();
  for (size_t i = 0; i < hosts.size(); ++i) {
    const auto best = search.best_of(i);
    if (best)
      paired.scores.try_emplace(hosts[i], *best, usual, are_alike ? search.is_slow(i) : *best == 0);
  }
}

}  // namespace

Task<Paired> measure_in_pairs(const Reports& reports, Pairing pairing) {
  Paired paired;
  std::vector<size_t> others;
  for (const auto& [kind, hosts] : pairing.kinds) {
    if (hosts.size() >= fewest_to_compare) {
      co_await search_among(reports, pairing, hosts, true, paired);
    } else {
      others.insert(others.end(), hosts.begin(), hosts.end());
    }
  }
  // One that has done well shows whether the rest can reach the fleet at all.
  for (const auto& [host, score] : paired.scores) {
    if (score.is_slow || others.empty()) continue;
    others.push_back(host);
    break;
  }
  co_await search_among(reports, pairing, others, false, paired);
  co_return paired;
}

}  // namespace clusterctl

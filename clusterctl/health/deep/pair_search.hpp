#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace clusterctl {

// Tells a slow host from its innocent partners, in a few rounds however many hosts there are. A
// pair is as slow as its slower host, so a host is as fast as its best pair. Those whose best is
// still poor after three rounds meet hosts that are known to be good, while few others use the
// network.
class PairSearch {
public:
  using Pair = std::pair<size_t, size_t>;

  PairSearch(size_t hosts, bool all_pairs);

  // No host is in two of them. None when the search is over.
  std::vector<Pair> next_round();
  // 0 for a pair that could not connect.
  void record(Pair pair, double rate);

  std::optional<double> best_of(size_t host) const { return best_[host]; }
  // The median of the hosts' best, or less if good hosts reached less before or during retrials.
  double usual() const;
  bool is_slow(size_t host) const;

private:
  std::vector<Pair> tournament_round(size_t round) const;
  std::vector<Pair> retrial_round();
  // The best of each host that has reached another.
  std::vector<double> connected_rates() const;

  std::vector<std::optional<double>> best_;
  std::vector<int> retrials_;
  size_t first_rounds_;
  size_t round_ = 0;
  // From the first rounds alone. Fewer pairs share the network in a retrial, and their higher rates
  // would make every host that was not among them look slow.
  std::optional<double> baseline_;
  std::optional<Pair> control_;
  std::vector<double> control_rates_;
};

// Of the usual rate, below which a host is slow.
inline constexpr double slow_share = 0.6;

// 0 for none.
double upper_median(std::vector<double> values);

}  // namespace clusterctl

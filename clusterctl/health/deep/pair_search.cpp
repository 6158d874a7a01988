#include "clusterctl/health/deep/pair_search.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

// Even with an odd count, where one sits each round out, every host then has two partners.
constexpr size_t usual_rounds = 3;
constexpr int retrials_each = 2;
constexpr size_t max_retrial_rounds = 4;

}  // namespace

double upper_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

PairSearch::PairSearch(size_t hosts, bool all_pairs)
    : best_(hosts), retrials_(hosts), first_rounds_(hosts < 2 ? 0 : hosts - 1 + hosts % 2) {
  if (!all_pairs) first_rounds_ = std::min(first_rounds_, usual_rounds);
}

std::vector<PairSearch::Pair> PairSearch::next_round() {
  const size_t round = round_++;
  if (round < first_rounds_) return tournament_round(round);
  return round < first_rounds_ + max_retrial_rounds ? retrial_round() : std::vector<Pair>();
}

// Round robin: the last slot stays, and the others turn. With an odd count that slot is empty.
std::vector<PairSearch::Pair> PairSearch::tournament_round(size_t round) const {
  const size_t turning = best_.size() - 1 + best_.size() % 2;
  // Spread out, so that a host's partners are not all in one rack.
  const size_t turn = round * turning / first_rounds_;
  std::vector<Pair> pairs;
  if (turning < best_.size()) pairs.emplace_back(turn, turning);
  for (size_t step = 1; 2 * step < turning; ++step) {
    pairs.emplace_back(std::minmax((turn + step) % turning, (turn + turning - step) % turning));
  }
  return pairs;
}

std::vector<PairSearch::Pair> PairSearch::retrial_round() {
  std::vector<size_t> good;
  std::vector<size_t> culprits;
  if (!baseline_) {
    // The upper quartile, since hosts that met only slow partners may hold the median down.
    std::vector<double> rates = connected_rates();
    std::ranges::sort(rates);
    baseline_ = rates.empty() ? 0 : rates[rates.size() * 3 / 4];
  }
  for (size_t host = 0; host < best_.size(); ++host) {
    const bool is_good = best_[host] > slow_share * *baseline_;
    if (is_good) good.push_back(host);
    if (!is_good && retrials_[host] < retrials_each) culprits.push_back(host);
  }
  if (good.empty() || culprits.empty()) return {};
  std::ranges::stable_sort(culprits, {}, [this](size_t host) { return retrials_[host]; });
  std::ranges::rotate(good, good.begin() + static_cast<ptrdiff_t>(round_ % good.size()));
  std::vector<Pair> pairs;
  for (; pairs.size() < culprits.size() && !good.empty(); good.pop_back()) {
    ++retrials_[culprits[pairs.size()]];
    pairs.emplace_back(std::minmax(culprits[pairs.size()], good.back()));
  }
  // Shows whether the whole network has become slower meanwhile.
  control_.reset();
  if (good.size() >= 2) pairs.push_back(control_.emplace(std::minmax(good[0], good[1])));
  return pairs;
}

void PairSearch::record(Pair pair, double rate) {
  for (const size_t host : {pair.first, pair.second}) {
    best_[host] = std::max(best_[host].value_or(0), rate);
  }
  if (pair == control_ && rate > 0) control_rates_.push_back(rate);
}

std::vector<double> PairSearch::connected_rates() const {
  std::vector<double> rates;
  for (const auto& best : best_) {
    if (best > 0) rates.push_back(*best);
  }
  return rates;
}

double PairSearch::usual() const {
  double median = upper_median(connected_rates());
  if (baseline_ > 0) median = std::min(median, *baseline_);
  return control_rates_.empty() ? median : std::min(median, upper_median(control_rates_));
}

bool PairSearch::is_slow(size_t host) const {
  return best_[host] && (*best_[host] == 0 || *best_[host] < slow_share * usual());
}

}  // namespace clusterctl

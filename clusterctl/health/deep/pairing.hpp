#pragma once

#include <functional>
#include <map>

#include "clusterctl/health/deep/measures.hpp"
#include "common/async/task.hpp"

namespace clusterctl {

struct Pairing {
  // Hosts are compared only with those of their kind, if there are three of it.
  std::map<std::string, std::vector<size_t>> kinds;
  bool all_pairs = false;
  std::function<Task<>(PairMeasure&)> measure;  // Sets the rate, or throws Error.
  std::function<void(int round)> on_round;
};

struct Paired {
  std::vector<PairMeasure> pairs;
  std::map<size_t, Score> scores;
};

Task<Paired> measure_in_pairs(const Reports& reports, Pairing pairing);

}  // namespace clusterctl

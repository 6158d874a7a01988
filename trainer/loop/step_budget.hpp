#pragma once

#include <cstdint>

#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

// How many steps a run takes. For a length in seconds, that is learnt by timing the first steps.
class StepBudget {
public:
  StepBudget(Length length, double epochs_per_step);

  // Until the budget is settled, `total` is an estimate.
  bool settled() const { return settled_; }
  std::int64_t total() const { return total_; }

  // Tells an unsettled budget when a step ended, counted from the start of step 1. Ranks that give
  // the same times get the same total.
  void observe(std::int64_t step, double elapsed_seconds);

private:
  Length length_;
  bool settled_;
  std::int64_t total_ = 1;
  double first_step_seconds_ = 0;
};

}  // namespace clusterctl::trainer

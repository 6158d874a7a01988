#pragma once

#include <cstdint>

#include "trainer/checkpoint/position.hpp"
#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

// How many steps a run takes. For a length in seconds, that is learnt by timing the first steps.
class StepBudget {
public:
  // A resumed run in seconds keeps the total that it had settled on, if any is left of that.
  StepBudget(Length length, double epochs_per_step, const Position& start = {});

  // Until the budget is settled, `total` is an estimate.
  bool settled() const { return settled_; }
  std::int64_t total() const { return steps_before_ + total_; }

  // Tells an unsettled budget when a step ended, counted from the start of its first. Ranks that
  // give the same times get the same total.
  void observe(std::int64_t step, double elapsed_seconds);

private:
  Length length_;
  bool settled_;
  std::int64_t steps_before_ = 0;  // Those that the seconds do not cover.
  std::int64_t total_ = 1;
  double first_step_seconds_ = 0;
};

}  // namespace clusterctl::trainer

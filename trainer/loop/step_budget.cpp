#include "trainer/loop/step_budget.hpp"

#include <algorithm>
#include <cmath>

namespace clusterctl::trainer {

StepBudget::StepBudget(Length length, double epochs_per_step, const Position& start)
    : length_(length), settled_(length.unit != LengthUnit::seconds) {
  if (length.unit == LengthUnit::steps) total_ = std::llround(length.amount);
  if (length.unit == LengthUnit::epochs) {
    total_ =
        start.step_shift + std::max<std::int64_t>(1, std::llround(length.amount / epochs_per_step));
  }
  if (settled_) return;
  settled_ = start.total_steps > start.step;
  steps_before_ = start.step;
  if (settled_) total_ = start.total_steps - start.step;
}

void StepBudget::observe(std::int64_t step, double elapsed_seconds) {
  step -= steps_before_;
  const double seconds_left = length_.amount - elapsed_seconds;
  if (step == 1) {
    // It prepared kernels and memory, so it says little about the others: time one more.
    first_step_seconds_ = elapsed_seconds;
    settled_ = seconds_left <= 0;
    total_ =
        settled_ ? 1 : std::max<std::int64_t>(2, std::llround(length_.amount / elapsed_seconds));
    return;
  }
  const double timed_seconds = elapsed_seconds - first_step_seconds_;
  const double step_seconds = timed_seconds / static_cast<double>(step - 1);
  total_ = step + std::max<std::int64_t>(0, std::llround(seconds_left / step_seconds));
  const bool timed_enough = step > 2 && timed_seconds >= std::min(length_.amount / 10, 10.0);
  settled_ = timed_enough || total_ == step;
}

}  // namespace clusterctl::trainer

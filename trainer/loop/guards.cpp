#include "trainer/loop/guards.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace clusterctl::trainer {

void DivergenceGuard::check(const StepResult& result, bool overflowed) {
  if (!std::isfinite(result.loss)) {
    throw Failure("the loss is no longer finite at step " + std::to_string(result.step),
                  "lower --lr, or add --warmup-epochs");
  }
  overflows_in_a_row_ = overflowed ? overflows_in_a_row_ + 1 : 0;
  if (!overflowed) return;
  // A static scale that fails so often will not recover, and a dynamic one has fallen far below 1.
  const int max_in_a_row = scale_is_dynamic_ ? 30 : 10;
  if (overflows_in_a_row_ == max_in_a_row || overflows_in_a_row_ == result.total_steps) {
    throw Failure("the gradients overflowed in every step since step " +
                      std::to_string(result.step - overflows_in_a_row_ + 1),
                  scale_is_dynamic_
                      ? "lower --lr, or use --precision bf16"
                      : "lower --loss-scale or make it dynamic, or use --precision bf16");
  }
  if (!warns_) return;
  say("warning: step " + std::to_string(result.step) + " is skipped: its gradients overflowed" +
      (scale_is_dynamic_ ? ", so the loss scale is halved" : ""));
}

std::optional<Failure> too_many_bad(std::int64_t bad, std::int64_t read, std::int64_t images,
                                    double max_percent) {
  // A few bad ones at the start of a pass say little about the rest.
  constexpr std::int64_t fair_sample = 1000;
  const std::int64_t sample = std::max(read, std::min(images, fair_sample));
  if (static_cast<double>(bad) * 100 <= max_percent * static_cast<double>(sample)) return {};
  std::ostringstream cause;
  cause << "too many images are bad: " << bad << " of the " << read << " read, and the limit is "
        << max_percent << "%";
  return Failure(cause.str(), "correct the files that the log names, or raise --max-bad-images");
}

}  // namespace clusterctl::trainer

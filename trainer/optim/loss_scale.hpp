#pragma once

#include <cstdint>

namespace clusterctl::trainer {

// The loss is multiplied by this, so that small gradients survive in 16 bits.
struct LossScale {
  static constexpr double dynamic_start = 65536;
  static constexpr std::int64_t steps_before_growth = 2000;

  double factor = 1;
  std::int64_t good_steps = 0;  // Since the factor last changed.

  // For a dynamic scale, after each step. The rule is that of PyTorch's GradScaler.
  void adapt(bool overflowed) {
    if (!overflowed && ++good_steps < steps_before_growth) return;
    factor *= overflowed ? 0.5 : 2;
    good_steps = 0;
  }
};

}  // namespace clusterctl::trainer

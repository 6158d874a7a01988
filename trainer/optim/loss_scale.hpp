#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace clusterctl::trainer {

// The loss is multiplied by this, so that small gradients survive in 16 bits. It lives on the
// device, so that the host need not wait for one step before it queues the next.
class LossScale {
public:
  static constexpr double dynamic_start = 65536;

  // `good_steps` have passed since the factor last changed.
  LossScale(double factor, std::int64_t good_steps, at::Device device);

  // For a dynamic scale, after each step. The rule is that of PyTorch's GradScaler.
  void adapt(const at::Tensor& overflowed);

  const at::Tensor& factor() const { return factor_; }
  const at::Tensor& good_steps() const { return good_steps_; }

private:
  at::Tensor factor_;
  at::Tensor good_steps_;
};

}  // namespace clusterctl::trainer

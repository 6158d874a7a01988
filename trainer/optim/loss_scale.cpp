#include "trainer/optim/loss_scale.hpp"

#include <ATen/ops/_amp_update_scale.h>
#include <ATen/ops/full.h>

namespace clusterctl::trainer {

LossScale::LossScale(double factor, std::int64_t good_steps, at::Device device)
    : factor_(at::full({}, factor, at::device(device).dtype(at::kFloat))),
      good_steps_(at::full({}, good_steps, at::device(device).dtype(at::kInt))) {}

void LossScale::adapt(const at::Tensor& overflowed) {
  at::_amp_update_scale_(factor_, good_steps_, overflowed, /*scale_growth_factor=*/2,
                         /*scale_backoff_factor=*/0.5, /*growth_interval=*/2000);
}

}  // namespace clusterctl::trainer

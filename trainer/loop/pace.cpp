#include "trainer/loop/pace.hpp"

#include <cmath>

namespace clusterctl::trainer {

Pace Pace::of_images(Sharding sharding, std::int64_t passes_per_step) {
  Pace pace(sharding, passes_per_step);
  const std::int64_t steps = (sharding.batches() - 1) / passes_per_step + 1;
  pace.steps_per_epoch_ = static_cast<double>(steps);
  pace.whole_epochs_ = true;
  return pace;
}

Pace Pace::of_synthetic(Sharding sharding, std::int64_t passes_per_step) {
  constexpr std::int64_t imagenet_images = 1'281'167;
  sharding.images = imagenet_images;
  Pace pace(sharding, passes_per_step);
  pace.steps_per_epoch_ = imagenet_images / static_cast<double>(pace.step_images());
  return pace;
}

bool Pace::ends_epoch(std::int64_t step, std::int64_t every) const {
  return whole_epochs_ && data_steps_at(step) % (every * std::llround(steps_per_epoch_)) == 0;
}

Position Pace::adopt(Position saved) {
  if (saved.step_images != step_images() || saved.data_images != sharding_.images) {
    saved.step_shift = saved.step - std::llround(saved.epoch * steps_per_epoch_);
    saved.total_steps = 0;
  }
  shift_ = saved.step_shift;
  saved.batch_size = sharding_.batch_size;
  saved.step_images = step_images();
  saved.data_images = sharding_.images;
  return saved;
}

}  // namespace clusterctl::trainer

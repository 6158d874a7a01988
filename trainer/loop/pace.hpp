#pragma once

#include <cstdint>

#include "trainer/checkpoint/position.hpp"
#include "trainer/data/order.hpp"

namespace clusterctl::trainer {

// How steps relate to images and epochs.
class Pace {
public:
  // For real data an epoch is a whole number of steps. Synthetic data counts as ImageNet, with no
  // such rounding.
  static Pace of_images(Sharding sharding, std::int64_t passes_per_step);
  static Pace of_synthetic(Sharding sharding, std::int64_t passes_per_step);

  const Sharding& sharding() const { return sharding_; }
  std::int64_t step_images() const { return sharding_.batch_size * sharding_.ranks * passes_; }
  double steps_per_epoch() const { return steps_per_epoch_; }
  // How many steps' worth of data lies behind that step.
  std::int64_t data_steps_at(std::int64_t step) const { return step - shift_; }
  double epoch_at(std::int64_t step) const {
    return static_cast<double>(data_steps_at(step)) / steps_per_epoch_;
  }
  bool ends_epoch(std::int64_t step, std::int64_t every = 1) const;

  // Goes on at the same epoch, even if it was reached at another pace. Steps count on regardless,
  // because the highest step marks the newest checkpoint.
  Position adopt(Position saved);

private:
  Pace(Sharding sharding, std::int64_t passes) : sharding_(sharding), passes_(passes) {}

  Sharding sharding_;
  std::int64_t passes_;
  std::int64_t shift_ = 0;
  double steps_per_epoch_ = 1;
  bool whole_epochs_ = false;
};

}  // namespace clusterctl::trainer

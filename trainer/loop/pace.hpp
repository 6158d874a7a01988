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
  double epoch_at(std::int64_t step) const { return static_cast<double>(step) / steps_per_epoch_; }
  bool ends_epoch(std::int64_t step, std::int64_t every = 1) const;

  // The same point of the run at this pace, which may differ from the one that saved it.
  Position adopt(Position saved) const;

private:
  Pace(Sharding sharding, std::int64_t passes) : sharding_(sharding), passes_(passes) {}

  Sharding sharding_;
  std::int64_t passes_;
  double steps_per_epoch_ = 1;
  bool whole_epochs_ = false;
};

}  // namespace clusterctl::trainer

// What goes into each place of each batch.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>

#include "trainer/data/augment.hpp"
#include "trainer/data/index.hpp"
#include "trainer/data/order.hpp"

namespace clusterctl::trainer {

// The label of a place that holds no image.
inline constexpr std::int64_t no_label = -1;

struct Sample {
  std::int64_t label = no_label;
  bool was_bad = false;  // The image that was meant for the place could not be read.
};

struct Samples {
  // Fills the pixels of one place. Many threads call it at once.
  std::function<Sample(std::int64_t batch, std::int64_t place, std::span<std::uint8_t>)> read;
  std::int64_t first_batch = 0;
  std::int64_t end_batch = std::numeric_limits<std::int64_t>::max();
};

// Hears of each file that cannot be used, from any thread.
using BadImageSink = std::function<void(const std::string& path, const std::string& reason)>;

struct TrainingOrder {
  Sharding sharding;
  std::int64_t batches_per_epoch = 0;  // At least the sharding's.
  std::uint64_t seed = 0;
  bool shuffle = true;
};

// Epoch after epoch. Every batch is full: an epoch's last one goes on with the epoch's first
// images, and another image stands in for a bad one. `index` must outlive the result.
Samples training_samples(const ImageIndex& index, Treatment treatment, TrainingOrder order,
                         BadImageSink on_bad);

// Each image once, on one rank. Bad images and spare places have no label.
Samples validation_samples(const ImageIndex& index, Treatment treatment, Sharding sharding,
                           BadImageSink on_bad);

// The short side of a typical image, from a few of them; 0 when none of those can be read.
int typical_side(const ImageIndex& index);

}  // namespace clusterctl::trainer

// Which image goes where. It is all arithmetic, so a step's number is the whole data position.
#pragma once

#include <cstdint>

namespace clusterctl::trainer {

struct Sharding {
  std::int64_t images = 0;
  std::int64_t batch_size = 0;  // For each rank.
  int ranks = 1;
  int rank = 0;

  // Enough to reach every image. It is the same on every rank.
  std::int64_t batches() const { return (images - 1) / (batch_size * ranks) + 1; }
  // Ranks take the images in turn. The last batches may run past the end.
  std::int64_t position_of(std::int64_t batch, std::int64_t place) const {
    return (batch * batch_size + place) * ranks + rank;
  }
};

// The number at `position` after shuffling those from 0 to `count` - 1. Each key is another order.
std::int64_t shuffled(std::int64_t position, std::int64_t count, std::uint64_t key);

}  // namespace clusterctl::trainer

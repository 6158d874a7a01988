#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace clusterctl::trainer {

struct BucketSlot {
  std::size_t parameter = 0;  // Its index in the model's order.
  std::int64_t offset = 0;    // In floats, from the bucket's start.
};

struct BucketLayout {
  std::vector<BucketSlot> slots;
  std::int64_t floats = 0;
};

// Packs parameters of the given element counts into buckets of at most `max_bytes`; a larger one
// gets a bucket of its own. The last parameter comes first, as its gradient does.
std::vector<BucketLayout> lay_out_buckets(std::span<const std::int64_t> counts,
                                          std::int64_t max_bytes);

}  // namespace clusterctl::trainer

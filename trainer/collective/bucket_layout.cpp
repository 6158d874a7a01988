#include "trainer/collective/bucket_layout.hpp"

namespace clusterctl::trainer {

std::vector<BucketLayout> lay_out_buckets(std::span<const std::int64_t> counts,
                                          std::int64_t max_bytes) {
  // Vectorised kernels want each gradient to start on a cache line.
  constexpr std::int64_t line_floats = 16;
  const std::int64_t max_floats = max_bytes / static_cast<std::int64_t>(sizeof(float));

  std::vector<BucketLayout> buckets;
  for (std::size_t parameter = counts.size(); parameter-- > 0;) {
    const std::int64_t floats = (counts[parameter] + line_floats - 1) / line_floats * line_floats;
    if (buckets.empty() || buckets.back().floats + floats > max_floats) buckets.emplace_back();
    BucketLayout& bucket = buckets.back();
    bucket.slots.push_back({.parameter = parameter, .offset = bucket.floats});
    bucket.floats += floats;
  }
  return buckets;
}

}  // namespace clusterctl::trainer

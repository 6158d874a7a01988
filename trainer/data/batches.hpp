#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>

namespace clusterctl::trainer {

struct Batch {
  at::Tensor images;  // Channels-last.
  at::Tensor labels;
  std::int64_t bad_images = 0;  // Of those meant for this batch.
};

// One rank's share of the data.
class BatchSource {
public:
  virtual ~BatchSource() = default;
  virtual Batch next() = 0;
};

struct BatchSpec {
  std::int64_t batch_size = 0;
  std::int64_t image_size = 0;
  at::Device device = at::kCPU;
  at::ScalarType type = at::kFloat;
};

// Repeats one batch of noise with random labels. The network can learn it by heart, so a falling
// loss shows that training works.
std::unique_ptr<BatchSource> make_synthetic_batches(const BatchSpec& spec, std::int64_t classes,
                                                    std::uint64_t seed);

}  // namespace clusterctl::trainer

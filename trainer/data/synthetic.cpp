#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "trainer/data/batches.hpp"

namespace clusterctl::trainer {
namespace {

constexpr std::int64_t imagenet_training_images = 1'281'167;

class SyntheticBatches final : public BatchSource {
public:
  explicit SyntheticBatches(const BatchSpec& spec) {
    // The weights were drawn from the seed itself.
    const at::Generator generator = at::detail::createCPUGenerator(spec.seed + 1 + spec.rank);
    batch_.images =
        at::randn({spec.batch_size, 3, spec.image_size, spec.image_size}, generator, at::kFloat)
            .to(spec.device, spec.type)
            .contiguous(at::MemoryFormat::ChannelsLast);
    batch_.labels =
        at::randint(spec.classes, {spec.batch_size}, generator, at::kLong).to(spec.device);
  }

  Batch next() override { return batch_; }
  std::int64_t images_per_epoch() const override { return imagenet_training_images; }

private:
  Batch batch_;
};

}  // namespace

std::unique_ptr<BatchSource> make_synthetic_batches(const BatchSpec& spec) {
  return std::make_unique<SyntheticBatches>(spec);
}

}  // namespace clusterctl::trainer

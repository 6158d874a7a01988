#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include "trainer/data/batches.hpp"

namespace clusterctl::trainer {
namespace {

class SyntheticBatches final : public BatchSource {
public:
  SyntheticBatches(const BatchSpec& spec, std::int64_t classes, std::uint64_t seed) {
    const at::Generator generator = at::detail::createCPUGenerator(seed);
    batch_.images =
        at::randn({spec.batch_size, 3, spec.image_size, spec.image_size}, generator, at::kFloat)
            .to(spec.device, spec.type)
            .contiguous(at::MemoryFormat::ChannelsLast);
    batch_.labels = at::randint(classes, {spec.batch_size}, generator, at::kLong).to(spec.device);
  }

  Batch next() override { return batch_; }

private:
  Batch batch_;
};

}  // namespace

std::unique_ptr<BatchSource> make_synthetic_batches(const BatchSpec& spec, std::int64_t classes,
                                                    std::uint64_t seed) {
  return std::make_unique<SyntheticBatches>(spec, classes, seed);
}

}  // namespace clusterctl::trainer

#include <ATen/core/Tensor.h>

#include "trainer/collective/collective.hpp"

namespace clusterctl::trainer {
namespace {

std::span<std::byte> bytes_of(const at::Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

// A CPU tensor is host memory, which the world exchanges as it is.
class CpuCollective final : public Collective {
public:
  explicit CpuCollective(World& world) : world_(world) {}

  void start_sum(const at::Tensor& floats, SumOptions options) override {
    const Precision precision = floats.scalar_type() == at::kFloat  ? Precision::fp32
                                : floats.scalar_type() == at::kHalf ? Precision::fp16
                                                                    : Precision::bf16;
    world_.start_sum({bytes_of(floats), precision}, std::move(options));
  }

  void start_broadcast(const at::Tensor& tensor) override {
    world_.start_broadcast(bytes_of(tensor), 0);
  }

  void join() override { world_.wait(); }
  void wait() override { world_.wait(); }

private:
  World& world_;
};

}  // namespace

std::unique_ptr<Collective> connect_cpus(World& world) {
  return std::make_unique<CpuCollective>(world);
}

}  // namespace clusterctl::trainer

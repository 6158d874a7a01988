#include <ATen/core/Tensor.h>

#include "trainer/collective/collective.hpp"

namespace clusterctl::trainer {
namespace {

// A CPU tensor is host memory, which the world exchanges as it is.
class CpuCollective final : public Collective {
public:
  explicit CpuCollective(World& world) : world_(world) {}

  void start_sum(const at::Tensor& floats, SumOptions options) override {
    world_.start_sum({floats.data_ptr<float>(), static_cast<std::size_t>(floats.numel())},
                     std::move(options));
  }

  void start_broadcast(const at::Tensor& tensor) override {
    world_.start_broadcast({static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()}, 0);
  }

  void wait() override { world_.wait(); }

private:
  World& world_;
};

}  // namespace

std::unique_ptr<Collective> connect_cpus(World& world) {
  return std::make_unique<CpuCollective>(world);
}

}  // namespace clusterctl::trainer

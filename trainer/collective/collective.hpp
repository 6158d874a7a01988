#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <memory>

#include "trainer/collective/moment.hpp"
#include "trainer/collective/world.hpp"

namespace at {
class Tensor;
}

namespace clusterctl::trainer {

// Exchanges dense tensors on one kind of device, in place and in the background. Every rank starts
// the same exchanges in the same order, and keeps the tensors until `join` or `wait` returns.
class Collective {
public:
  virtual ~Collective() = default;

  virtual void start_sum(const at::Tensor& floats, SumOptions options) = 0;
  virtual void start_broadcast(const at::Tensor& tensor) = 0;  // From rank 0.
  // Makes whatever the device is given next follow the exchanges. The host need not wait for that.
  virtual void join() = 0;
  // The host waits for the exchanges.
  virtual void wait() = 0;
  // The host waits until the device gets that far, and meanwhile notices a peer's failure.
  virtual void wait_until(const Moment& /*moment*/) {}

  // Ends a job that went well.
  virtual void close() {}
};

constexpr c10::ScalarType type_of(Precision precision) {
  if (precision == Precision::fp16) return c10::kHalf;
  return precision == Precision::bf16 ? c10::kBFloat16 : c10::kFloat;
}

std::unique_ptr<Collective> connect_cpus(World& world);

// Makes the GPU at `local_rank` this process's own.
c10::Device claim_gpu(int local_rank);
// Only a `hierarchical` one can sum that way, because more communicators take GPU memory.
std::unique_ptr<Collective> connect_gpus(World& world, c10::Device gpu, Seconds timeout,
                                         bool hierarchical);

}  // namespace clusterctl::trainer

#include "trainer/loop/batch_limit.hpp"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <array>

#include "trainer/loop/environment.hpp"
#include "trainer/loop/replica.hpp"
#include "trainer/loop/tensor_memory.hpp"

namespace clusterctl::trainer {
namespace {

// One forward and backward pass on a network of its own, which leaves the real one untouched.
class Trial {
public:
  Trial(const Options& options, const BatchSpec& spec, std::int64_t classes)
      : options_(options), spec_(spec), network_(network_for(options, classes, spec.device)) {}

  void run(std::int64_t size) {
    for (const NamedTensor& tensor : network_->tensors()) tensor.value.mutable_grad().reset();
    const auto on_device = at::device(spec_.device);
    const Batch batch{
        at::zeros({size, spec_.image_size, spec_.image_size, 3}, on_device.dtype(spec_.type))
            .permute({0, 3, 1, 2}),
        at::zeros({size}, on_device.dtype(at::kLong))};
    loss_of(*network_, batch, options_).backward();
  }

  // What a real run holds besides: the buckets, the momentum and a checkpoint's snapshot, each as
  // large as the weights or twice that, and the next batch on its way.
  std::int64_t other_bytes(std::int64_t size) const {
    std::int64_t weights = 0;
    for (const NamedTensor& tensor : network_->tensors()) weights += 4 * tensor.value.numel();
    return 5 * weights + size * spec_.image_size * spec_.image_size * 3 * (3 + 4);
  }

private:
  const Options& options_;
  BatchSpec spec_;
  std::unique_ptr<Network> network_;
};

// A GPU says when it is full, so each size is tried.
std::int64_t largest_on_gpu(Trial& trial, const BatchSpec& spec) {
  // For fragments, and for the buffers that NCCL sets aside at its first large exchange.
  constexpr std::int64_t spare_bytes = std::int64_t{768} << 20;
  at::globalContext().setBenchmarkCuDNN(false);
  const std::int64_t largest = largest_that_fits(spec.batch_size, [&](std::int64_t size) {
    c10::getDeviceAllocator(spec.device.type())->emptyCache();
    try {
      const at::Tensor ballast = at::empty({spare_bytes + trial.other_bytes(size)},
                                           at::device(spec.device).dtype(at::kByte));
      trial.run(size + size / 32);
      return true;
    } catch (const c10::Error& error) {
      if (!means_out_of_memory(error.what())) throw;
      return false;
    }
  });
  c10::getDeviceAllocator(spec.device.type())->emptyCache();
  at::globalContext().setBenchmarkCuDNN(true);
  return largest;
}

// Linux kills a process that takes too much, so two small sizes are measured and extended.
std::int64_t largest_on_cpu(Trial& trial, const BatchSpec& spec, int ranks_on_host) {
  constexpr double usable_share = 0.75;
  constexpr std::int64_t small = 4;
  const double room = usable_share * free_memory_bytes(ranks_on_host);
  const auto bytes_for = [&](std::int64_t size) {
    return static_cast<double>(peak_tensor_bytes([&] { trial.run(size); }));
  };
  bytes_for(small);  // Leaves gradients behind, as the next two then do.
  const double base = bytes_for(small);
  const double each = std::max(1.0, (bytes_for(4 * small) - base) / (3 * small));
  return largest_that_fits(spec.batch_size, [&](std::int64_t size) {
    const auto others = static_cast<double>(trial.other_bytes(size));
    return base + each * static_cast<double>(size - small) + others <= room;
  });
}

}  // namespace

bool means_out_of_memory(std::string_view error) {
  // LibTorch skips each of cuDNN's engines whose workspace does not fit, until none is left.
  constexpr std::array signs{"out of memory", "unable to find an engine", "_STATUS_ALLOC_FAILED",
                             "DEVICE_ALLOCATION_FAILED"};
  return std::ranges::any_of(signs,
                             [&](const char* sign) { return error.find(sign) != error.npos; });
}

std::int64_t largest_that_fits(std::int64_t most, const std::function<bool(std::int64_t)>& fits) {
  const auto even = [](std::int64_t size) { return size > 64 ? size / 8 * 8 : size; };
  std::int64_t good = 0;
  std::int64_t bad = most + 1;
  // Doubling first keeps each trial near the limit, not far past it.
  for (std::int64_t size = 2; size > good && size < bad;) {
    (fits(size) ? good : bad) = size;
    const std::int64_t next = bad > most ? std::min(2 * good, most) : (good + bad) / 2;
    size = even(std::max(next, good + (good >= 64 ? 8 : 1)));
    if (good == 0) break;
  }
  return good;
}

std::int64_t largest_batch(const Options& options, const BatchSpec& spec, std::int64_t classes,
                           int ranks_on_host) {
  Trial trial(options, spec, classes);
  const std::int64_t largest = spec.device.is_cpu() ? largest_on_cpu(trial, spec, ranks_on_host)
                                                    : largest_on_gpu(trial, spec);
  if (largest > 0) return largest;
  throw Failure("not even two images fit in memory",
                "lower --image-size, or use a smaller --model");
}

}  // namespace clusterctl::trainer

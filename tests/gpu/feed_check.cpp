// Checks that batches reach the device whole and in order, and on a GPU that they leave from pinned
// memory and arrive while kernels run. It needs no image files.
// usage: feed-check cpu|cuda
#include <ATen/ops/ones.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <iostream>

#include "trainer/data/feed.hpp"

namespace clusterctl::trainer {
namespace {

using namespace std::chrono_literals;

constexpr LoaderSettings settings{.threads = 3, .wait_limit = 60s};

// Each image is of one grey, which is also its label.
Samples greys() {
  return {[](std::int64_t batch, std::int64_t place, std::span<std::uint8_t> pixels) {
    const auto grey = static_cast<std::uint8_t>(batch * 7 + place);
    std::ranges::fill(pixels, grey);
    return Sample{grey};
  }};
}

void require(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("it is not true that ") + claim);
}

void keep_busy(const at::Tensor& square, int products) {
  for (int product = 0; product < products; ++product) square.mm(square);
}

void check_content(const BatchSpec& spec, const at::Tensor& square) {
  Feed feed(greys(), spec, settings);
  // Compared only at the end, so that nothing makes the streams wait for each other by accident.
  std::vector<at::Tensor> errors;
  for (std::int64_t number = 0; number < 40; ++number) {
    keep_busy(square, 1);
    std::this_thread::sleep_for(number % 2 * 5ms);
    const Batch batch = feed.next();
    const at::Tensor red = batch.images.select(1, 0).mul(0.229).add_(0.485).mul_(255);
    errors.push_back(red.sub_(batch.labels.view({-1, 1, 1})).abs_().max());
    errors.push_back(batch.labels[0].sub(number * 7 % 256).abs());
  }
  for (const at::Tensor& error : errors) {
    require(error.item<double>() < 0.01, "each batch holds its own images and labels");
  }
}

void check_overlap(const BatchSpec& spec, const at::Tensor& square) {
  require(Loader(greys(), spec, settings).take().images.is_pinned(), "batches are pinned");
  Feed feed(greys(), spec, settings);
  // The first rounds fill LibTorch's caches, since a fresh allocation may wait for the GPU.
  for (int round = 0; round < 4; ++round) {
    std::this_thread::sleep_for(200ms);
    keep_busy(square, 400);
    c10::Event computed(spec.device.type());
    computed.record(c10::impl::VirtualGuardImpl(spec.device.type()).getStream(spec.device));
    feed.next();
    while (!feed.next_has_arrived() && !computed.query()) std::this_thread::yield();
    require(round < 3 || !computed.query(), "the next batch arrives while kernels still run");
    computed.synchronize();
  }
}

}  // namespace
}  // namespace clusterctl::trainer

int main(int argc, char** argv) {
  using namespace clusterctl::trainer;
  const bool on_gpu = argc > 1 && std::string_view(argv[1]) == "cuda";
  const BatchSpec spec{.batch_size = on_gpu ? 128 : 9,
                       .image_size = on_gpu ? 224 : 16,
                       .device = on_gpu ? at::Device(at::kCUDA, 0) : at::Device(at::kCPU)};
  const std::int64_t side = on_gpu ? 4096 : 8;
  const at::Tensor square = at::ones({side, side}, at::device(spec.device));
  check_content(spec, square);
  if (on_gpu) check_overlap(spec, square);
  std::cout << "40 batches arrived intact" << (on_gpu ? ", pinned and overlapped\n" : "\n");
}

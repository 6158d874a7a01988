#include "trainer/probe/measures.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace clusterctl::trainer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;

double seconds_since(Clock::time_point start) {
  return Seconds(Clock::now() - start).count();
}

// Reading a value waits for all the work before it.
void finish_work_on(const at::Tensor& tensor) {
  static_cast<void>(tensor.view(-1)[0].item<double>());
}

std::int64_t count_differences(const at::Tensor& one, const at::Tensor& other) {
  return one.ne(other).sum().item<std::int64_t>();
}

}  // namespace

std::int64_t wrong_rows(const at::Tensor& left, const at::Tensor& right,
                        const at::Tensor& product) {
  const auto exact = [](const at::Tensor& matrix) { return matrix.cpu().to(at::kDouble); };
  const at::Tensor weights = at::randint(1, 1000, {right.size(1), 1}, at::kDouble);
  return count_differences(exact(left).mm(exact(right).mm(weights)), exact(product).mm(weights));
}

Measure multiply_matrices(c10::Device device, Seconds budget) {
  const std::int64_t side = device.is_cpu() ? 768 : 4096;
  const int batch = device.is_cpu() ? 1 : 20;
  const auto floats = at::TensorOptions(device).dtype(at::kFloat);
  at::Tensor left = at::randint(-3, 4, {side, side}, floats);
  at::Tensor right = at::randint(-3, 4, {side, side}, floats);
  Measure measure{.wrong = wrong_rows(left, right, left.mm(right))};

  // Random values draw full power. Under it, a sound device still repeats itself to the bit.
  const auto type = floats.dtype(device.is_cpu() ? at::kFloat : at::kHalf);
  left = at::randn({side, side}, type);
  right = at::randn({side, side}, type);
  at::Tensor product = at::empty({side, side}, type);
  const at::Tensor first = at::mm_out(product, left, right).clone();
  finish_work_on(first);
  std::vector<double> times;
  for (const auto begin = Clock::now(); seconds_since(begin) < budget.count();) {
    const auto start = Clock::now();
    for (int i = 0; i < batch; ++i) at::mm_out(product, left, right);
    finish_work_on(product);
    times.push_back(seconds_since(start) / batch);
    measure.wrong += count_differences(product, first);
  }
  // The later half, when a hot GPU has had time to slow down.
  std::sort(times.begin() + std::ssize(times) / 2, times.end());
  measure.per_second = 2 * static_cast<double>(side * side * side) / times[times.size() * 3 / 4];
  return measure;
}

std::int64_t test_memory(c10::Device device, std::int64_t mebibytes) {
  const std::int64_t block_mebibytes = std::min<std::int64_t>(mebibytes, 64);
  const at::Tensor places =
      at::arange(block_mebibytes * mebibyte / 4, at::TensorOptions(device).dtype(at::kInt));
  std::vector<at::Tensor> blocks;
  while (std::ssize(blocks) * block_mebibytes < mebibytes) blocks.push_back(at::empty_like(places));
  std::int64_t wrong = 0;
  // Each bit is tried both ways, and no two blocks are alike.
  for (const std::int64_t mask : {0x55555555, ~0x55555555}) {
    const auto pattern = [&](size_t block) {
      return places.bitwise_xor(mask ^ static_cast<std::int64_t>(block << 18U));
    };
    for (size_t i = 0; i < blocks.size(); ++i) blocks[i].copy_(pattern(i));
    for (size_t i = 0; i < blocks.size(); ++i) wrong += count_differences(blocks[i], pattern(i));
  }
  return wrong;
}

double copy_to_gpu(c10::Device gpu) {
  constexpr std::int64_t bytes = 256 * mebibyte;
  const at::Tensor from = at::ones({bytes}, at::TensorOptions(at::kByte).pinned_memory(true));
  const at::Tensor to = at::empty({bytes}, at::TensorOptions(gpu).dtype(at::kByte));
  double best = 0;
  for (int round = 0; round < 6; ++round) {
    const auto start = Clock::now();
    finish_work_on(to.copy_(from));
    best = std::max(best, bytes / seconds_since(start));
  }
  return best;
}

Measure reduce_among_all(World& world, Collective& collective, c10::Device device) {
  constexpr int max_rounds = 10;
  constexpr double budget_s = 1;
  const std::int64_t bytes = (device.is_cpu() ? 8 : 512) * mebibyte;
  const double ranks = world.size();
  const at::Tensor values = at::zeros({bytes / 4}, at::TensorOptions(device).dtype(at::kFloat));
  Measure measure;
  std::vector<double> times;
  double spent_s = 0;
  // The first round also opens the connections, and does not count.
  for (int round = 0; round <= max_rounds && spent_s < budget_s; ++round) {
    finish_work_on(values.fill_(world.rank() + 1));
    world.from_each_rank(0);
    const auto start = Clock::now();
    collective.start_sum(values, {});
    collective.wait();
    const double seconds = std::ranges::max(world.from_each_rank(seconds_since(start)));
    measure.wrong += values.ne(ranks * (ranks + 1) / 2).sum().item<std::int64_t>();
    if (round == 0) continue;
    times.push_back(seconds);
    spent_s += seconds;
  }
  std::ranges::sort(times);
  measure.per_second =
      static_cast<double>(bytes) / times[times.size() / 2] * 2 * (ranks - 1) / ranks;
  return measure;
}

}  // namespace clusterctl::trainer

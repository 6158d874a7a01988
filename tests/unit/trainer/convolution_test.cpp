#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include "trainer/model/cpu_convolution.hpp"

namespace clusterctl::trainer {
namespace {

// At 3x3 and stride 1, five such images make one full group of patches and a part of another.
TEST(CpuConvolution, GivesTheGradientsOfLibTorch) {
  const auto generator = at::detail::createCPUGenerator(1);
  const auto drawn = [&](at::IntArrayRef shape) {
    return at::empty(shape, at::kDouble, at::MemoryFormat::ChannelsLast)
        .normal_(0, 1, generator)
        .requires_grad_();
  };
  for (const std::int64_t kernel : {1, 3}) {
    for (const std::int64_t stride : {1, 2}) {
      const at::Tensor input = drawn({5, 64, 29, 30});
      const Convolution layer{
          .weight = drawn({8, 64, kernel, kernel}), .stride = stride, .padding = kernel / 2};
      ASSERT_TRUE(suits_cpu_convolution(layer, input));
      const auto gradients_of = [&](const at::Tensor& output) {
        return torch::autograd::grad({output.square().sum()}, {input, layer.weight});
      };
      const auto ours = gradients_of(cpu_convolution(layer, input));
      const auto theirs = gradients_of(at::conv2d(input, layer.weight, {}, stride, layer.padding));
      EXPECT_TRUE(ours[0].allclose(theirs[0], 1e-9)) << kernel << " by " << stride;
      EXPECT_TRUE(ours[1].allclose(theirs[1], 1e-9)) << kernel << " by " << stride;
    }
  }
}

TEST(CpuConvolution, TakesTinyOutputsOnEveryProcessorAndNeverTheFirstLayer) {
  const auto suits = [](std::int64_t channels, std::int64_t side, std::int64_t stride) {
    const Convolution layer{
        .weight = at::empty({8, channels, 3, 3}).requires_grad_(), .stride = stride, .padding = 1};
    return suits_cpu_convolution(layer, at::empty({1, channels, side, side}).requires_grad_());
  };
  EXPECT_TRUE(suits(64, 2, 1));
  EXPECT_TRUE(suits(64, 4, 2));
  EXPECT_FALSE(suits(3, 2, 1));
}

}  // namespace
}  // namespace clusterctl::trainer

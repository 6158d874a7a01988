#include "trainer/model/layers.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/linear.h>

#include <cmath>

#include "trainer/model/fused_norm.hpp"

namespace clusterctl::trainer {

at::Tensor Convolution::operator()(const at::Tensor& input) const {
  const std::int64_t padding = weight.size(2) / 2;
  return at::conv2d(input, weight.to(input.scalar_type()), {}, {stride, stride},
                    {padding, padding});
}

at::Tensor BatchNorm::operator()(const at::Tensor& input, Activation activation,
                                 const at::Tensor& shortcut) const {
  ++*batches_tracked.data_ptr<std::int64_t>();
  if (can_fuse_norm(input)) return fused_norm(*this, input, activation, shortcut);
  at::Tensor output = at::batch_norm(input, weight, bias, running_mean, running_var,
                                     /*training=*/true, momentum, epsilon,
                                     /*cudnn_enabled=*/true);
  if (shortcut.defined()) output.add_(shortcut);
  if (activation == Activation::relu) output.relu_();
  return output;
}

at::Tensor Linear::operator()(const at::Tensor& input) const {
  return at::linear(input, weight.to(input.scalar_type()), bias.to(input.scalar_type()));
}

LayerFactory::LayerFactory(std::uint64_t seed, at::Device device)
    : generator_(at::detail::createCPUGenerator(seed)), device_(device) {}

Convolution LayerFactory::convolution(const std::string& name, std::int64_t inputs,
                                      std::int64_t outputs, std::int64_t kernel,
                                      std::int64_t stride) {
  // He's initialisation, by fan-out. Drawn in channels-last order, it needs no copy.
  const double deviation = std::sqrt(2.0 / static_cast<double>(outputs * kernel * kernel));
  const at::Tensor weight = at::empty({outputs, kernel, kernel, inputs}, at::kFloat)
                                .normal_(0, deviation, generator_)
                                .permute({0, 3, 1, 2});
  return {.weight = add(name + ".weight", weight, TensorRole::weight), .stride = stride};
}

BatchNorm LayerFactory::batch_norm(const std::string& name, std::int64_t channels, double gain) {
  const auto filled = [&](const char* suffix, double value, TensorRole role) {
    return add(name + suffix, at::full({channels}, value, at::kFloat), role);
  };
  const BatchNorm norm{.weight = filled(".weight", gain, TensorRole::norm_weight),
                       .bias = filled(".bias", 0, TensorRole::norm_weight),
                       .running_mean = filled(".running_mean", 0, TensorRole::statistic),
                       .running_var = filled(".running_var", 1, TensorRole::statistic),
                       // On the CPU, counting costs no kernel launch.
                       .batches_tracked = at::full({}, 0, at::kLong)};
  tensors_.push_back({name + ".num_batches_tracked", norm.batches_tracked, TensorRole::statistic});
  return norm;
}

Linear LayerFactory::linear(const std::string& name, std::int64_t inputs, std::int64_t outputs) {
  const double bound = 1 / std::sqrt(static_cast<double>(inputs));
  const auto drawn = [&](const char* suffix, at::IntArrayRef shape) {
    return add(name + suffix, at::empty(shape, at::kFloat).uniform_(-bound, bound, generator_),
               TensorRole::weight);
  };
  return {.weight = drawn(".weight", {outputs, inputs}), .bias = drawn(".bias", {outputs})};
}

at::Tensor LayerFactory::add(std::string name, const at::Tensor& initial, TensorRole role) {
  at::Tensor value = initial.to(device_).detach();
  value.set_requires_grad(role != TensorRole::statistic);
  tensors_.push_back({std::move(name), value, role});
  return value;
}

}  // namespace clusterctl::trainer

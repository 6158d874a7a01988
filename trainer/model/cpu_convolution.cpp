#include "trainer/model/cpu_convolution.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

namespace clusterctl::trainer {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Patches are copied for so many values at a time, which then stay in the cache for the product.
constexpr std::int64_t patch_values_at_once = std::int64_t{2} << 20;
// With fewer, as in the first layer, copying the patches costs more than the product saves.
constexpr std::int64_t fewest_channels = 16;

// There oneDNN's kernel takes 0.6 of the time of MKL's product, and as long if held to AVX2.
bool is_amd_with_avx512() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

bool product_is_faster(const Convolution& layer, const at::Tensor& input) {
  if (input.size(1) < fewest_channels) return false;
  // oneDNN has no float64, and is slow for outputs of 2 x 2 pixels whatever its vectors.
  const bool is_tiny = std::max(input.size(2), input.size(3)) <= 2 * layer.stride;
  return input.scalar_type() == at::kDouble || is_tiny || !is_amd_with_avx512();
}

// A row for each output pixel, with the input values that the kernel met there.
at::Tensor patches_of(const at::Tensor& images, const Convolution& layer) {
  const std::int64_t kernel = layer.weight.size(2);
  const std::int64_t edge = layer.padding;
  at::Tensor pixels = images.permute({0, 2, 3, 1});
  if (edge > 0) pixels = at::constant_pad_nd(pixels, {0, 0, edge, edge, edge, edge});
  return pixels.unfold(1, kernel, layer.stride)
      .unfold(2, kernel, layer.stride)
      .permute({0, 1, 2, 4, 5, 3})
      .reshape({-1, kernel * kernel * images.size(1)});
}

at::Tensor weight_gradient(const Convolution& layer, const at::Tensor& input,
                           const at::Tensor& output_gradient) {
  const at::Tensor& weight = layer.weight;
  const std::int64_t outputs = weight.size(0);
  const std::int64_t values_an_image =
      output_gradient.size(2) * output_gradient.size(3) * weight.numel() / outputs;
  const std::int64_t group = std::max<std::int64_t>(1, patch_values_at_once / values_an_image);

  const at::Tensor gradient =
      at::empty({outputs, weight.size(2), weight.size(3), weight.size(1)}, weight.options());
  for (std::int64_t first = 0; first < input.size(0); first += group) {
    const at::Tensor rows =
        output_gradient.slice(0, first, first + group).permute({0, 2, 3, 1}).reshape({-1, outputs});
    gradient.view({outputs, -1})
        .addmm_(rows.t(), patches_of(input.slice(0, first, first + group), layer),
                /*beta=*/first == 0 ? 0 : 1);
  }
  return gradient.permute({0, 3, 1, 2});
}

at::Tensor input_gradient(const Convolution& layer, const at::Tensor& input,
                          const at::Tensor& output_gradient) {
  return std::get<0>(at::convolution_backward(
      output_gradient, input, layer.weight, /*bias_sizes=*/std::nullopt,
      {layer.stride, layer.stride}, {layer.padding, layer.padding}, /*dilation=*/{1, 1},
      /*transposed=*/false, /*output_padding=*/{0, 0}, /*groups=*/1, {true, false, false}));
}

struct CpuConvolution : torch::autograd::Function<CpuConvolution> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& weight, std::int64_t stride, std::int64_t padding) {
    context->save_for_backward({input, weight});
    context->saved_data["stride"] = stride;
    context->saved_data["padding"] = padding;
    return at::conv2d(input, weight, {}, {stride, stride}, {padding, padding});
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Convolution layer{.weight = saved[1],
                            .stride = context->saved_data["stride"].toInt(),
                            .padding = context->saved_data["padding"].toInt()};
    return {input_gradient(layer, saved[0], gradients[0]),
            weight_gradient(layer, saved[0], gradients[0]),
            {},
            {}};
  }
};

}  // namespace

bool suits_cpu_convolution(const Convolution& layer, const at::Tensor& input) {
  return input.is_cpu() && input.requires_grad() && layer.weight.requires_grad() &&
         !layer.bias.defined() && input.scalar_type() == layer.weight.scalar_type() &&
         product_is_faster(layer, input);
}

at::Tensor cpu_convolution(const Convolution& layer, const at::Tensor& input) {
  return CpuConvolution::apply(input, layer.weight, layer.stride, layer.padding);
}

}  // namespace clusterctl::trainer

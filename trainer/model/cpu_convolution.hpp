#pragma once

#include "trainer/model/layers.hpp"

namespace clusterctl::trainer {

// True for a layer without bias that is being trained on the CPU, in float32 or float64, where
// this is the faster way. It is a rule, not a timing, so that a run repeats to the bit.
bool suits_cpu_convolution(const Convolution& layer, const at::Tensor& input);

// LibTorch's convolution, but the weight's gradient is a matrix product. oneDNN's own kernel for it
// is its slowest, and took two fifths of a ResNet-50 step on AVX2.
at::Tensor cpu_convolution(const Convolution& layer, const at::Tensor& input);

}  // namespace clusterctl::trainer

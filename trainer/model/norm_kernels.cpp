#include "trainer/model/norm_kernels.hpp"

#include <vector>

// One build runs on every x86-64 processor, with the widest vectors that it has.
#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

namespace clusterctl::trainer {
namespace {

// Sums are kept in float for speed, and moved to double this often for accuracy.
constexpr std::int64_t rows_per_partial_sum = 128;

inline void move_into(double* totals, std::vector<float>& partial) {
  for (std::size_t index = 0; index < partial.size(); ++index) {
    totals[index] += partial[index];
    partial[index] = 0;
  }
}

inline bool ends_partial_sum(std::int64_t row, Rows rows) {
  return (row + 1) % rows_per_partial_sum == 0 || row + 1 == rows.end;
}

}  // namespace

WIDEST_VECTORS void sum_moments(Rows rows, const float* input, const float* origin,
                                double* totals) {
  std::vector<float> partial(2 * rows.channels);
  float* sums = partial.data();
  float* squares = sums + rows.channels;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * rows.channels;
#pragma omp simd
    for (std::int64_t channel = 0; channel < rows.channels; ++channel) {
      const float value = input[start + channel] - origin[channel];
      sums[channel] += value;
      squares[channel] += value * value;
    }
    if (ends_partial_sum(row, rows)) move_into(totals, partial);
  }
}

WIDEST_VECTORS void normalise(Rows rows, const float* input, ChannelMap map, const float* shortcut,
                              float floor, float* output) {
  const std::vector<float> zeros(rows.channels);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * rows.channels;
    const float* added = shortcut != nullptr ? shortcut + start : zeros.data();
#pragma omp simd
    for (std::int64_t channel = 0; channel < rows.channels; ++channel) {
      const float value = (input[start + channel] - map.mean[channel]) * map.gain[channel] +
                          map.bias[channel] + added[channel];
      output[start + channel] = value < floor ? floor : value;  // In this order, NaN survives.
    }
  }
}

WIDEST_VECTORS void sum_gradients(Rows rows, const float* input, const float* mean,
                                  const float* output, float floor, const float* output_gradient,
                                  float* passed, double* totals) {
  std::vector<float> partial(2 * rows.channels);
  float* sums = partial.data();
  float* products = sums + rows.channels;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * rows.channels;
#pragma omp simd
    for (std::int64_t channel = 0; channel < rows.channels; ++channel) {
      const float arriving = output_gradient[start + channel];
      const float gradient = output[start + channel] <= floor ? 0 : arriving;
      passed[start + channel] = gradient;
      sums[channel] += gradient;
      products[channel] += gradient * (input[start + channel] - mean[channel]);
    }
    if (ends_partial_sum(row, rows)) move_into(totals, partial);
  }
}

WIDEST_VECTORS void finish_gradient(Rows rows, const float* input, ChannelMap map,
                                    const float* slope, const float* passed,
                                    float* input_gradient) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * rows.channels;
#pragma omp simd
    for (std::int64_t channel = 0; channel < rows.channels; ++channel) {
      input_gradient[start + channel] =
          passed[start + channel] * map.gain[channel] +
          (input[start + channel] - map.mean[channel]) * slope[channel] + map.bias[channel];
    }
  }
}

}  // namespace clusterctl::trainer

#include "trainer/data/resize.hpp"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <omp.h>

#include <utility>

namespace clusterctl::trainer {
namespace {

at::Tensor view_of(Picture& picture) {
  const auto [width, height] = picture.size;
  const std::int64_t row = std::int64_t{colours} * width;
  return at::from_blob(picture.pixels.data(), {1, colours, height, width},
                       {row * height, 1, row, colours}, at::kByte);
}

}  // namespace

void resize(Picture& picture, Size size) {
  if (picture.size.width == size.width && picture.size.height == size.height) return;
  // Otherwise LibTorch would give each loading thread a team of its own.
  at::internal::lazy_init_num_threads();
  omp_set_num_threads(1);
  const c10::InferenceMode without_autograd;
  thread_local Picture resized;
  resized.reshape(size);
  at::Tensor output = view_of(resized);
  at::_upsample_bilinear2d_aa_out(output, view_of(picture), {size.height, size.width},
                                  /*align_corners=*/false);
  std::swap(picture, resized);
}

}  // namespace clusterctl::trainer

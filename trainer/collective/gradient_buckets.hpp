#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "trainer/collective/collective.hpp"

namespace clusterctl::trainer {

// Sums gradients over the ranks while the backward pass still runs: as soon as autograd has
// produced every gradient of a bucket, they are moved into its flat tensor and its sum starts.
class GradientBuckets {
public:
  GradientBuckets(const std::vector<at::Tensor>& parameters, std::int64_t max_bytes,
                  Collective& collective);
  GradientBuckets(const GradientBuckets&) = delete;
  GradientBuckets& operator=(const GradientBuckets&) = delete;
  ~GradientBuckets();

  // Call before the backward pass that ends a step. Earlier ones only add up, on this rank.
  void sum_next_pass(SumOptions options) { options_ = std::move(options); }
  // Call after that pass.
  void wait();

  // For each parameter, the sum of the ranks' gradients, with the parameter's own strides.
  const std::vector<at::Tensor>& sums() const { return sums_; }

private:
  struct Bucket {
    at::Tensor flat;
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> views;
    std::size_t arrived = 0;
  };

  void on_gradient(Bucket& bucket);

  Collective& collective_;
  std::vector<Bucket> buckets_;
  std::vector<at::Tensor> sums_;
  std::optional<SumOptions> options_;
  std::size_t started_ = 0;
};

}  // namespace clusterctl::trainer

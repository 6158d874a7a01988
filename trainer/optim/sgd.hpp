#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

namespace clusterctl::trainer {

struct SgdSettings {
  double momentum = 0;
  double weight_decay = 0;
  std::optional<double> larc_eta;  // LARC is on when this is set.
  double gradient_scale = 1;       // Gradients arrive multiplied by this.
  bool skip_overflows = false;
};

struct TrainedTensor {
  at::Tensor weight;
  at::Tensor gradient;  // With the weight's strides. A step overwrites it.
  bool decays = true;
};

// SGD with Nesterov momentum, in fused kernels. A gradient is unscaled, gains its weight decay, is
// limited by LARC, and then enters the momentum.
class Sgd {
public:
  Sgd(const std::vector<TrainedTensor>& tensors, const SgdSettings& settings);

  // False if the gradients overflowed, and nothing was changed.
  bool step(double rate);

private:
  struct Group {
    std::vector<at::Tensor> weights;
    std::vector<at::Tensor> gradients;
    std::vector<at::Tensor> velocities;
    double weight_decay = 0;
  };

  bool unscale_and_check();
  void apply_larc(const Group& group, double rate) const;

  SgdSettings settings_;
  std::vector<Group> groups_;
  at::Tensor scale_;
  at::Tensor inverse_scale_;
};

}  // namespace clusterctl::trainer

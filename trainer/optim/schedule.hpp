#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clusterctl::trainer {

enum class Decay { none, poly, steps, cosine, linear_cosine };

constexpr auto enum_names(Decay) {
  return std::to_array<std::string_view>({"none", "poly", "steps", "cosine", "linear_cosine"});
}

// The learning rate rises linearly from `warmup_rate` to `peak_rate`, and then decays.
struct Schedule {
  double peak_rate = 0;
  double warmup_rate = 0;
  double warmup_epochs = 0;
  Decay decay = Decay::none;

  // The rate once `epoch` of `total_epochs` have passed.
  double rate_at(double epoch, double total_epochs) const;
};

double default_peak_rate(std::int64_t global_batch_size, bool larc);

}  // namespace clusterctl::trainer

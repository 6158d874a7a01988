#include "trainer/optim/schedule.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace clusterctl::trainer {
namespace {

constexpr double poly_final_rate = 1e-5;
constexpr std::array tenfold_drop_epochs{30.0, 60.0, 80.0};
constexpr double linear_cosine_periods = 0.47;
constexpr double linear_cosine_floor = 1e-5;

// Falls from 1 to 0 in half a period.
double cosine_wave(double periods) {
  return (1 + std::cos(2 * std::numbers::pi * periods)) / 2;
}

}  // namespace

double Schedule::rate_at(double epoch, double total_epochs) const {
  if (epoch < warmup_epochs) return std::lerp(warmup_rate, peak_rate, epoch / warmup_epochs);
  const double done =
      epoch < total_epochs ? (epoch - warmup_epochs) / (total_epochs - warmup_epochs) : 1;
  switch (decay) {
    case Decay::none:
      break;
    case Decay::poly:
      return std::lerp(std::min(poly_final_rate, peak_rate), peak_rate, (1 - done) * (1 - done));
    case Decay::steps: {
      const auto drops =
          std::ranges::count_if(tenfold_drop_epochs, [&](double drop) { return epoch >= drop; });
      return peak_rate * std::pow(0.1, drops);
    }
    case Decay::cosine:
      return peak_rate * cosine_wave(done / 2);
    case Decay::linear_cosine:
      return peak_rate *
             ((1 - done) * cosine_wave(linear_cosine_periods * done) + linear_cosine_floor);
  }
  return peak_rate;
}

double default_peak_rate(std::int64_t global_batch_size, bool larc) {
  return larc ? 3.7 : 0.1 * static_cast<double>(global_batch_size) / 256;
}

}  // namespace clusterctl::trainer

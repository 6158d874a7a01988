#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trainer/optim/schedule.hpp"

namespace clusterctl::trainer {

enum class DeviceKind { cpu, cuda };
enum class Precision { fp32, bf16, fp16 };
enum class LengthUnit { steps, epochs, seconds };

struct Length {
  LengthUnit unit = LengthUnit::steps;
  double amount = 0;
};

// A command line with its defaults filled in. What is still optional depends on the world's size,
// or can be absent.
struct Options {
  DeviceKind device = DeviceKind::cpu;
  std::optional<int> world_size;
  std::string model;
  std::int64_t batch_size = 0;
  std::int64_t image_size = 0;
  std::int64_t classes = 0;
  std::uint64_t seed = 0;
  Length length;

  std::optional<double> peak_rate;
  Decay decay = Decay::poly;
  double warmup_epochs = 0;
  double warmup_rate = 0;
  double momentum = 0;
  double weight_decay = 0;
  std::optional<double> larc_eta;  // LARC is on when this is set.
  Precision precision = Precision::fp32;
  double loss_scale = 1;

  std::int64_t bucket_bytes = 0;
  double collective_timeout_seconds = 0;
  std::optional<std::int64_t> display_every;
  std::optional<std::string> metrics_file;
  std::optional<std::string> weights_file;
};

// Throws a Failure that blames the usage.
Options parse_options(std::span<const std::string_view> arguments);

std::string usage();
std::string_view name_of(Precision precision);

}  // namespace clusterctl::trainer

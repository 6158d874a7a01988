#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clusterctl {

struct ModelInfo {
  std::string_view name;
  double parameters = 0;
  double multiplications = 0;  // For one image of 224 pixels.
  double activations_mib = 0;  // An estimate, for such an image in 16 bits.
  std::int64_t min_image_size =
      0;  // 0 for a model with BatchNorm, whose limit depends on the batch.
  // Its weights are told by tensors that they have and lack, each as NAME or NAME:FIRST-DIMENSION.
  std::string_view has;
  std::string_view lacks;
};

inline constexpr std::array models = {
#define CLUSTERCTL_MODEL(name, family, ...) ModelInfo{#name, __VA_ARGS__},
#include "common/model/models.def"
};

// Each after a "|".
inline constexpr std::string_view model_names =
#define CLUSTERCTL_MODEL(name, ...) "|" #name
#include "common/model/models.def"
    ;

inline constexpr std::string_view model_help =
    "one of"
#define CLUSTERCTL_MODEL(name, ...) " " #name
#include "common/model/models.def"
    " (default: resnet50)";

inline const ModelInfo& model_named(std::string_view name) {
  const auto found = std::ranges::find(models, name, &ModelInfo::name);
  if (found == models.end()) throw std::invalid_argument("no such model: " + std::string(name));
  return *found;
}

}  // namespace clusterctl

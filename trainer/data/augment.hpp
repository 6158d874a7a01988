// From a file to the square of pixels that the network sees.
#pragma once

#include <array>
#include <span>

#include "trainer/data/picture.hpp"
#include "trainer/data/random.hpp"

namespace clusterctl::trainer {

enum class Augmentation {
  none,
  light,     // A shift of up to an eighth of the side, and a flip.
  imagenet,  // A crop of random area and shape, and a flip.
  strong,    // The same, and random contrast, saturation and hue.
};

constexpr auto enum_names(Augmentation) {
  return std::to_array<std::string_view>({"none", "light", "imagenet", "strong"});
}

struct Treatment {
  int side = 0;
  Augmentation augmentation = Augmentation::none;
};

// Both fill `out` with side x side pixels, and throw BadImage.
void read_for_training(const std::string& path, Treatment treatment, Random& random,
                       std::span<std::uint8_t> out);
void read_for_validation(const std::string& path, Treatment treatment, std::span<std::uint8_t> out);

// 8% to 100% of the area, with sides from 3:4 to 4:3.
Box random_crop(Size whole, Random& random);

}  // namespace clusterctl::trainer

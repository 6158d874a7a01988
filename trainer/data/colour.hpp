#pragma once

#include <cstdint>
#include <span>

#include "trainer/data/random.hpp"

namespace clusterctl::trainer {

struct ColourChange {
  double contrast = 1;
  double saturation = 1;
  double hue_radians = 0;

  // In the ranges of AWS's large-batch recipe.
  static ColourChange drawn_from(Random& random);
};

// Scales and turns each pixel's chroma in YIQ, then scales its distance from the mean colour.
void change_colours(const ColourChange& change, std::span<std::uint8_t> pixels);

}  // namespace clusterctl::trainer

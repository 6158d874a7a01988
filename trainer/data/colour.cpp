#include "trainer/data/colour.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace clusterctl::trainer {
namespace {

using Vector = std::array<float, 3>;
using Matrix = std::array<Vector, 3>;

constexpr Matrix to_yiq{
    {{0.299F, 0.587F, 0.114F}, {0.5959F, -0.2746F, -0.3213F}, {0.2115F, -0.5227F, 0.3112F}}};
constexpr Matrix from_yiq{{{1, 0.956F, 0.6208F}, {1, -0.272F, -0.6472F}, {1, -1.1067F, 1.7044F}}};

Matrix product(const Matrix& left, const Matrix& right) {
  Matrix result{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      for (int k = 0; k < 3; ++k) result[row][column] += left[row][k] * right[k][column];
    }
  }
  return result;
}

float dot(const Vector& left, const Vector& right) {
  return left[0] * right[0] + left[1] * right[1] + left[2] * right[2];
}

Vector mean_colour(std::span<const std::uint8_t> pixels) {
  std::array<std::uint64_t, 3> sums{};
  for (std::size_t at = 0; at < pixels.size(); at += 3) {
    for (int colour = 0; colour < 3; ++colour) sums[colour] += pixels[at + colour];
  }
  Vector mean{};
  for (int colour = 0; colour < 3; ++colour) {
    mean[colour] = 3 * static_cast<float>(sums[colour]) / static_cast<float>(pixels.size());
  }
  return mean;
}

}  // namespace

ColourChange ColourChange::drawn_from(Random& random) {
  return {.contrast = random.between(0.6, 1.4),
          .saturation = random.between(0.6, 1.4),
          .hue_radians = random.between(-0.13, 0.13) * std::numbers::pi};
}

void change_colours(const ColourChange& change, std::span<std::uint8_t> pixels) {
  const auto along = static_cast<float>(change.saturation * std::cos(change.hue_radians));
  const auto across = static_cast<float>(change.saturation * std::sin(change.hue_radians));
  const Matrix turn{{{1, 0, 0}, {0, along, -across}, {0, across, along}}};
  Matrix map = product(from_yiq, product(turn, to_yiq));

  const auto contrast = static_cast<float>(change.contrast);
  const Vector mean = mean_colour(pixels);
  Vector offset{};
  for (int colour = 0; colour < 3; ++colour) {
    offset[colour] = (1 - contrast) * dot(map[colour], mean) + 0.5F;  // The half rounds.
    for (float& factor : map[colour]) factor *= contrast;
  }
  for (std::size_t at = 0; at < pixels.size(); at += 3) {
    Vector before{};
    std::copy_n(&pixels[at], 3, before.begin());
    for (int colour = 0; colour < 3; ++colour) {
      const auto after = static_cast<int>(dot(map[colour], before) + offset[colour]);
      pixels[at + colour] = std::clamp(after, 0, 255);
    }
  }
}

}  // namespace clusterctl::trainer

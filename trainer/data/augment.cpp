#include "trainer/data/augment.hpp"

#include <algorithm>
#include <cstring>

#include "trainer/data/colour.hpp"
#include "trainer/data/resize.hpp"

namespace clusterctl::trainer {
namespace {

// Halves go to the even side, as in Python, so that a centre is the one that torchvision takes.
int rounded(double value) {
  return static_cast<int>(std::lrint(value));
}

Box centred(Size part, Size whole) {
  return {rounded((whole.width - part.width) / 2.0), rounded((whole.height - part.height) / 2.0),
          part};
}

// The largest middle part whose long side is at most `ratio` times its short one.
Box middle_of(Size whole, double ratio) {
  return centred({std::min(whole.width, rounded(whole.height * ratio)),
                  std::min(whole.height, rounded(whole.width * ratio))},
                 whole);
}

// Copies a square of the picture. What lies outside the picture is black.
void copy_square(Picture& picture, Box square, bool flip, std::span<std::uint8_t> out) {
  const int side = square.size.width;
  const int first_x = std::max(0, -square.left);
  const int end_x = std::min(side, picture.size.width - square.left);
  const int first_y = std::max(0, -square.top);
  const int end_y = std::min(side, picture.size.height - square.top);
  if (end_x - first_x < side || end_y - first_y < side) std::ranges::fill(out, 0);
  const std::ptrdiff_t pixel = colours;
  for (int y = first_y; y < end_y; ++y) {
    const std::uint8_t* from = picture.row(square.top + y) + pixel * (square.left + first_x);
    std::uint8_t* row = &out[pixel * side * y];
    if (!flip) {
      std::memcpy(row + pixel * first_x, from, pixel * (end_x - first_x));
      continue;
    }
    for (int x = first_x; x < end_x; ++x, from += pixel) {
      std::memcpy(row + pixel * (side - 1 - x), from, pixel);
    }
  }
}

// Reads the image so that its short side is `short_side`.
void read_scaled(const std::string& path, int short_side, int min_side, Picture& picture) {
  // Only the middle is used, and a sliver would grow without bound.
  constexpr double widest_ratio = 8;
  read_picture(path, {[](Size whole) { return middle_of(whole, widest_ratio); }, min_side},
               picture);
  const auto [width, height] = picture.size;
  const auto scaled = [&](std::int64_t length) {
    return static_cast<int>(length * short_side / std::min(width, height));
  };
  resize(picture, {scaled(width), scaled(height)});
}

bool crops(Augmentation augmentation) {
  return augmentation == Augmentation::imagenet || augmentation == Augmentation::strong;
}

}  // namespace

Box random_crop(Size whole, Random& random) {
  constexpr double widest_ratio = 4.0 / 3;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = random.between(0.08, 1) * whole.width * whole.height;
    const double ratio = std::pow(widest_ratio, random.between(-1, 1));
    const Size part{rounded(std::sqrt(area * ratio)), rounded(std::sqrt(area / ratio))};
    if (part.width > 0 && part.width <= whole.width && part.height > 0 &&
        part.height <= whole.height) {
      return {random.below(whole.width - part.width + 1),
              random.below(whole.height - part.height + 1), part};
    }
  }
  return middle_of(whole, widest_ratio);
}

void read_for_training(const std::string& path, Treatment treatment, Random& random,
                       std::span<std::uint8_t> out) {
  const auto [side, augmentation] = treatment;
  if (augmentation == Augmentation::none) {
    read_for_validation(path, treatment, out);
    return;
  }
  thread_local Picture picture;
  Box square{.size = {side, side}};
  if (crops(augmentation)) {
    read_picture(path, {[&](Size whole) { return random_crop(whole, random); }, side}, picture);
    resize(picture, square.size);
  } else {
    read_scaled(path, side, side, picture);
    square = centred(square.size, picture.size);
    const int reach = side / 8;
    square.left += random.below(2 * reach + 1) - reach;
    square.top += random.below(2 * reach + 1) - reach;
  }
  copy_square(picture, square, /*flip=*/random.below(2) == 1, out);
  if (augmentation == Augmentation::strong) change_colours(ColourChange::drawn_from(random), out);
}

void read_for_validation(const std::string& path, Treatment treatment,
                         std::span<std::uint8_t> out) {
  thread_local Picture picture;
  const int side = treatment.side;
  // Random crops make things look larger, and ImageNet's 224 of 256 pixels matches that.
  read_scaled(path, crops(treatment.augmentation) ? side * 256 / 224 : side, 0, picture);
  copy_square(picture, centred({side, side}, picture.size), /*flip=*/false, out);
}

}  // namespace clusterctl::trainer

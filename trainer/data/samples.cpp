#include "trainer/data/samples.hpp"

#include <algorithm>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl::trainer {

Samples training_samples(const ImageIndex& index, Treatment treatment, TrainingOrder order,
                         BadImageSink on_bad) {
  constexpr int max_stubs = 100;
  const auto read = [&index, treatment, order, on_bad = std::move(on_bad)](
                        std::int64_t batch, std::int64_t place, std::span<std::uint8_t> pixels) {
    const std::uint64_t epoch = batch / order.batches_per_epoch;
    const std::uint64_t key = Random{order.seed, epoch}.next();
    const std::int64_t position =
        order.sharding.position_of(batch % order.batches_per_epoch, place);
    std::int64_t image = position % index.size();
    if (order.shuffle) image = shuffled(image, index.size(), key);
    Random random{key, static_cast<std::uint64_t>(position)};
    for (int stubs = 0;; ++stubs, image = random.below(index.size())) {
      const std::string path = index.path_of(image);
      try {
        read_for_training(path, treatment, random, pixels);
        return Sample{index.label_of(image), stubs > 0};
      } catch (const BadImage& bad) {
        on_bad(path, bad.what());
        if (stubs < max_stubs) continue;
        throw Error("too many images are bad: " + std::to_string(max_stubs) +
                        " in a row, the last being " + path + ": " + bad.what(),
                    "check that the images are JPEG or PNG, and readable on this host");
      }
    }
  };
  return {.read = read};
}

Samples validation_samples(const ImageIndex& index, Treatment treatment, Sharding sharding,
                           BadImageSink on_bad) {
  const auto read = [&index, treatment, sharding, on_bad = std::move(on_bad)](
                        std::int64_t batch, std::int64_t place, std::span<std::uint8_t> pixels) {
    const std::int64_t image = sharding.position_of(batch, place);
    try {
      if (image < index.size()) {
        read_for_validation(index.path_of(image), treatment, pixels);
        return Sample{index.label_of(image)};
      }
    } catch (const BadImage& bad) {
      on_bad(index.path_of(image), bad.what());
    }
    std::ranges::fill(pixels, 0);
    return Sample{no_label, image < index.size()};
  };
  return {.read = read, .end_batch = sharding.batches()};
}

int typical_side(const ImageIndex& index) {
  constexpr std::int64_t looks = 31;
  std::vector<int> sides;
  const auto note_side = [&](Size whole) {
    sides.push_back(std::min(whole.width, whole.height));
    return Box{.size = {1, 1}};
  };
  Picture unused;
  for (std::int64_t look = 0; look < looks; ++look) {
    try {
      read_picture(index.path_of(look * index.size() / looks), {note_side}, unused);
    } catch (const BadImage&) {
      continue;  // Training names it when it gets there.
    }
  }
  std::ranges::sort(sides);
  return sides.empty() ? 0 : sides[sides.size() / 2];
}

}  // namespace clusterctl::trainer

#include "trainer/loop/data_set.hpp"

#include <malloc.h>

#include <algorithm>
#include <utility>

namespace clusterctl::trainer {
namespace {

// Otherwise a file's name could pose as a line of ours.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, '?');
  return text;
}

}  // namespace

DataSet::DataSet(const Options& options, World& world) {
  const std::string& root = *options.data_folder;
  std::string train;
  std::string validation;
  if (world.rank() == 0) {
    const ImageFolder folder = list_image_folder(root, FileSizes::skip);
    for (const std::string& note : folder.notes) say("warning: " + on_one_line(note));
    train = ImageIndex::text_of(folder.train);
    validation = ImageIndex::text_of(folder.validation);
  }
  ::malloc_trim(0);  // The listing was a million small strings.
  world.share(train, 0);
  world.share(validation, 0);
  train_ = ImageIndex(root, std::move(train));
  validation_ = ImageIndex(root, std::move(validation));
  treatment_ =
      choose_treatment(options, world.from_rank_zero(world.rank() == 0 ? typical_side(train_) : 0));
}

BadImageSink DataSet::bad_image_sink() {
  return [this](const std::string& path, const std::string& reason) {
    constexpr std::size_t max_named = 1000;
    const std::lock_guard lock(mutex_);
    if (named_.size() == max_named || !named_.insert(path).second) return;
    say("warning: skipped " + on_one_line(path) + ": " + reason);
    if (named_.size() == max_named) say("warning: further bad images are counted but not named");
  };
}

Treatment choose_treatment(const Options& options, int typical_side) {
  constexpr int largest_small_side = 96;
  constexpr int smallest_side = 24;  // Every model takes this.
  const bool small = typical_side > 0 && typical_side <= largest_small_side;
  // Pretrained weights know things at the size at which they saw them.
  const bool keeps_size = small && !options.start_weights;
  const std::int64_t side = keeps_size ? std::max(typical_side, smallest_side) : imagenet_side;
  return {.side = static_cast<int>(options.image_size.value_or(side)),
          .augmentation =
              options.augmentation.value_or(small ? Augmentation::light : Augmentation::imagenet)};
}

}  // namespace clusterctl::trainer

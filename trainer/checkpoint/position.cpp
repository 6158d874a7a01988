#include "trainer/checkpoint/position.hpp"

#include <charconv>
#include <string>

#include "common/text/error.hpp"

namespace clusterctl::trainer {
namespace {

constexpr const char* format_key = "checkpoint_format";

// These names are stored, so changing one needs a new `checkpoint_format`.
void for_each_field(auto& position, const auto& visit) {
  visit("step", position.step);
  visit("step_shift", position.step_shift);
  visit("batch_size", position.batch_size);
  visit("step_images", position.step_images);
  visit("data_images", position.data_images);
  visit("epoch", position.epoch);
  visit("total_steps", position.total_steps);
  visit("loss_scale", position.loss_scale);
  visit("good_steps", position.good_steps);
  visit("validated_step", position.validated_step);
  visit("top1", position.top1);
  visit("top5", position.top5);
  visit("best_top1", position.best_top1);
}

}  // namespace

TensorMetadata metadata_of(const Position& position) {
  TensorMetadata metadata{{format_key, std::to_string(checkpoint_format)}};
  for_each_field(position, [&](const char* key, auto number) {
    // The shortest text that reads back as the same bits.
    char text[32];
    metadata[key] = std::string(text, std::to_chars(text, std::end(text), number).ptr);
  });
  return metadata;
}

Position position_of(const TensorMetadata& metadata) {
  const auto read = [&](const char* key, auto& number) {
    const auto field = metadata.find(key);
    const std::string text = field == metadata.end() ? "" : field->second;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
      throw Error("its metadata lacks " + std::string(key), "start from scratch with --clear-log");
    }
  };
  int format = 0;
  read(format_key, format);
  if (format > checkpoint_format) {
    throw Error("it has format " + std::to_string(format) + ", and this trainer knows only " +
                    std::to_string(checkpoint_format),
                "use the newer trainer that wrote it");
  }
  Position position;
  for_each_field(position, read);
  return position;
}

}  // namespace clusterctl::trainer

#pragma once

#include <cstdint>

#include "common/safetensors/header.hpp"

namespace clusterctl::trainer {

inline constexpr int checkpoint_format = 1;

// How far a run has come: all that a checkpoint holds besides tensors.
struct Position {
  std::int64_t step = 0;         // Steps done. With the next four, it is the data position.
  std::int64_t step_shift = 0;   // `step` less the steps that the same epochs take at today's pace.
  std::int64_t batch_size = 0;   // For each rank.
  std::int64_t step_images = 0;  // For all ranks together.
  std::int64_t data_images = 0;
  double epoch = 0;
  std::int64_t total_steps = 0;  // 0 while that is not settled.
  double loss_scale = 1;
  std::int64_t good_steps = 0;
  std::int64_t validated_step = 0;  // When the next two were measured; 0 for never.
  double top1 = 0;
  double top5 = 0;
  double best_top1 = -1;

  bool operator==(const Position&) const = default;
};

TensorMetadata metadata_of(const Position& position);
// Throws Error when a field is missing, or the format is a later one.
Position position_of(const TensorMetadata& metadata);

}  // namespace clusterctl::trainer

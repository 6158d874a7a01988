#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "trainer/checkpoint/position.hpp"
#include "trainer/checkpoint/safetensors.hpp"

namespace clusterctl::trainer {

// A run's state at one step, in tensors that training no longer touches.
struct Snapshot {
  Position position;
  Tensors weights;
  std::optional<Tensors> momentum;  // Absent when nothing will continue from here.
  bool is_best = false;
};

// One host's copy of the checkpoints. Whatever fails or kills it, its newest whole generation
// stays.
class CheckpointCopy {
public:
  // Throws Error when another job is writing there.
  explicit CheckpointCopy(std::filesystem::path folder);
  CheckpointCopy(const CheckpointCopy&) = delete;
  CheckpointCopy& operator=(const CheckpointCopy&) = delete;
  ~CheckpointCopy();

  // Both throw Error.
  void save_classes(const std::vector<std::string>& classes) const;
  // Only once the new generation is on the disk are all but the one before it removed.
  void save(const Snapshot& snapshot) const;

private:
  void write_generation(const Snapshot& snapshot) const;
  void keep_as_best(std::int64_t step) const;
  void remove_drafts() const;

  std::filesystem::path folder_;
  int lock_ = -1;
};

// Removes every checkpoint that this host sees in the log folder, and nothing else.
void clear_log_folder(const std::filesystem::path& log_folder);

}  // namespace clusterctl::trainer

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
  explicit CheckpointCopy(std::filesystem::path folder);

  // Both throw Error.
  void save_classes(const std::vector<std::string>& classes) const;
  // Only once the new generation is on the disk are all but the one before it removed.
  void save(const Snapshot& snapshot) const;

private:
  void write_generation(const Snapshot& snapshot) const;
  void keep_as_best(std::int64_t step) const;
  void remove_drafts() const;

  std::filesystem::path folder_;
};

// Takes that copy for as long as this process lives. Throws Error when another job has it.
void claim_copy(const std::filesystem::path& log_folder, int copy);

// Removes every checkpoint that this host sees in the log folder, and nothing else.
void clear_log_folder(const std::filesystem::path& log_folder);

// Throws if some job has claimed any copy there.
void require_unclaimed(const std::filesystem::path& log_folder);

bool has_other_classes(const std::filesystem::path& log_folder, std::int64_t run,
                       const std::vector<std::string>& classes);

}  // namespace clusterctl::trainer

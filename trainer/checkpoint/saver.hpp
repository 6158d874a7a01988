#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <optional>

#include "trainer/checkpoint/copy.hpp"
#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {

struct SaverSettings {
  std::filesystem::path log_folder;
  bool clear_log = false;
  Seconds wait_limit{};  // For one write.
};

// Writes checkpoints in the background, on one rank of each of the first three hosts. Every rank
// makes the same calls.
class Saver {
public:
  // Claims the log folder, and clears it if the settings say so.
  Saver(const SaverSettings& settings, World& world);

  // The newest that any host knows, or else a new one.
  std::int64_t run() const { return run_; }

  // Throws if the run was begun on other data.
  void require_same_classes(const std::vector<std::string>& classes);

  // Throws if no host can write, which is better learnt now than after the first epoch.
  void save_classes(const std::vector<std::string>& classes);

  // While the previous one is still being written, one that is not `needed` is left out.
  void start(std::int64_t step, bool needed, const std::function<Snapshot()>& take_snapshot);

  // Waits for the last one, and returns how many hosts have it. Throws if none has.
  int finish();

private:
  void await_writer();
  int count_copies();

  World& world_;
  std::filesystem::path log_folder_;
  Seconds wait_limit_;
  std::int64_t run_ = 0;
  std::optional<CheckpointCopy> copy_;
  std::future<void> writing_;
  std::optional<Error> failure_;  // Of the last write.
};

}  // namespace clusterctl::trainer

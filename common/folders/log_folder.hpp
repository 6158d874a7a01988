// Where the trainer keeps what it makes, on up to three hosts:
//
//   DIR/checkpoints/run-R.copy-K/step-N/{weights,optimizer}.safetensors
//   DIR/checkpoints/run-R.copy-K/best-N.safetensors
//   DIR/checkpoints/run-R.copy-K/classes.txt
//   DIR/timeline.json
//
// R is the second at which training began from scratch. Only the highest counts, because a host
// that was away during --clear-log still has an older run's.
//
// Each copy has one writer, so DIR may be shared. A name appears only once its content is whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace clusterctl {

inline constexpr int checkpoint_copies = 3;

inline constexpr std::string_view weights_name = "weights.safetensors";
inline constexpr std::string_view optimizer_name = "optimizer.safetensors";
inline constexpr std::string_view classes_name = "classes.txt";
inline constexpr std::string_view timeline_name = "timeline.json";

std::filesystem::path checkpoints_folder(const std::filesystem::path& log_folder);
std::filesystem::path copy_folder(const std::filesystem::path& log_folder, std::int64_t run,
                                  int copy);
std::filesystem::path generation_folder(const std::filesystem::path& copy, std::int64_t step);
std::filesystem::path best_file(const std::filesystem::path& copy, std::int64_t step);

// The runs that have a copy here, newest first.
std::vector<std::int64_t> list_runs(const std::filesystem::path& log_folder);

struct SavedStep {
  std::int64_t step = 0;
  std::filesystem::path path;
};

// Those in one copy, newest first.
std::vector<SavedStep> list_generations(const std::filesystem::path& copy);
std::vector<SavedStep> list_best_files(const std::filesystem::path& copy);

}  // namespace clusterctl

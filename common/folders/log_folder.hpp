// Where the trainer keeps what it makes, on up to three hosts:
//
//   DIR/checkpoints/copy-K/step-N/{weights,optimizer}.safetensors
//   DIR/checkpoints/copy-K/best-N.safetensors
//   DIR/checkpoints/copy-K/classes.txt
//   DIR/timeline.json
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

std::filesystem::path copy_folder(const std::filesystem::path& log_folder, int copy);
std::filesystem::path generation_folder(const std::filesystem::path& copy, std::int64_t step);
std::filesystem::path best_file(const std::filesystem::path& copy, std::int64_t step);

struct SavedStep {
  std::int64_t step = 0;
  std::filesystem::path path;
};

// Those in one copy, newest first.
std::vector<SavedStep> list_generations(const std::filesystem::path& copy);
std::vector<SavedStep> list_best_files(const std::filesystem::path& copy);

}  // namespace clusterctl

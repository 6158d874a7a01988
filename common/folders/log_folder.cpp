#include "common/folders/log_folder.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

// The entries of `folder` with a number after their first dash, the highest first.
std::vector<SavedStep> list_numbered(const fs::path& folder) {
  std::vector<SavedStep> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::int64_t number = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), number);
    if (number > 0) found.push_back({number, entry->path()});
  }
  std::ranges::sort(found, std::greater<>(), &SavedStep::step);
  return found;
}

// The entries of `copy` that `path_of` would have named.
std::vector<SavedStep> list_steps(const fs::path& copy,
                                  fs::path (*path_of)(const fs::path&, std::int64_t)) {
  std::vector<SavedStep> found = list_numbered(copy);
  std::erase_if(found, [&](const SavedStep& one) { return path_of(copy, one.step) != one.path; });
  return found;
}

}  // namespace

fs::path checkpoints_folder(const fs::path& log_folder) {
  return log_folder / "checkpoints";
}

fs::path copy_folder(const fs::path& log_folder, std::int64_t run, int copy) {
  return checkpoints_folder(log_folder) /
         ("run-" + std::to_string(run) + ".copy-" + std::to_string(copy));
}

std::vector<std::int64_t> list_runs(const fs::path& log_folder) {
  std::vector<std::int64_t> runs;
  for (const auto& [run, path] : list_numbered(checkpoints_folder(log_folder))) {
    for (int copy = 0; copy < checkpoint_copies; ++copy) {
      const bool is_new = runs.empty() || runs.back() != run;
      if (is_new && path == copy_folder(log_folder, run, copy)) runs.push_back(run);
    }
  }
  return runs;
}

fs::path generation_folder(const fs::path& copy, std::int64_t step) {
  return copy / ("step-" + std::to_string(step));
}

fs::path best_file(const fs::path& copy, std::int64_t step) {
  return copy / ("best-" + std::to_string(step) + ".safetensors");
}

std::vector<SavedStep> list_generations(const fs::path& copy) {
  return list_steps(copy, generation_folder);
}

std::vector<SavedStep> list_best_files(const fs::path& copy) {
  return list_steps(copy, best_file);
}

}  // namespace clusterctl

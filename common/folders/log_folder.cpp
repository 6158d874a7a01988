#include "common/folders/log_folder.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

// The entries of `copy` that `path_of` would have named.
std::vector<SavedStep> list_steps(const fs::path& copy,
                                  fs::path (*path_of)(const fs::path&, std::int64_t)) {
  std::vector<SavedStep> found;
  std::error_code error;
  for (fs::directory_iterator entry(copy, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::int64_t step = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), step);
    if (step > 0 && path_of(copy, step) == entry->path()) found.push_back({step, entry->path()});
  }
  std::ranges::sort(found, std::greater<>(), &SavedStep::step);
  return found;
}

}  // namespace

fs::path copy_folder(const fs::path& log_folder, int copy) {
  return log_folder / "checkpoints" / ("copy-" + std::to_string(copy));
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

#include "trainer/checkpoint/recover.hpp"

#include <algorithm>
#include <vector>

#include "common/folders/log_folder.hpp"
#include "common/safetensors/checksum.hpp"
#include "trainer/checkpoint/whole_file.hpp"

namespace clusterctl::trainer {
namespace {

namespace fs = std::filesystem;

// Newest last.
std::vector<SavedStep> generations_here(const fs::path& log_folder, std::int64_t run) {
  std::vector<SavedStep> found;
  for (int copy = 0; copy < checkpoint_copies; ++copy) {
    for (SavedStep& generation : list_generations(copy_folder(log_folder, run, copy))) {
      std::error_code ignored;
      if (fs::exists(generation.path / optimizer_name, ignored)) found.push_back(generation);
    }
  }
  std::ranges::sort(found, {}, &SavedStep::step);
  return found;
}

bool read_intact(const fs::path& path, std::string& content) {
  try {
    content = read_whole_file(path);
    if (checksum_holds(content)) return true;
    say("warning: " + path.string() + " is skipped: its checksum is wrong");
  } catch (const Error& error) {
    say("warning: " + path.string() + " is skipped: " + error.what());
  }
  return false;
}

}  // namespace

std::optional<Checkpoint> recover_checkpoint(World& world, const fs::path& log_folder,
                                             std::int64_t run) {
  std::vector<SavedStep> untried;
  if (world.slot().leads_host()) untried = generations_here(log_folder, run);
  // One rank reads at a time, so a shared filesystem serves each file once.
  for (bool any_damaged = false;; any_damaged = true) {
    const auto offers = world.from_each_rank(untried.empty() ? 0 : untried.back().step);
    const auto holder = static_cast<int>(std::ranges::max_element(offers) - offers.begin());
    if (offers[holder] == 0 && !any_damaged) return std::nullopt;
    if (offers[holder] == 0) {
      throw Error("every checkpoint in " + log_folder.string() + " is damaged",
                  "bring back a host that has a good copy, or start from scratch with --clear-log");
    }

    Checkpoint found;
    if (world.rank() == holder) {
      const fs::path folder = untried.back().path;
      untried.pop_back();
      if (!read_intact(folder / weights_name, found.weights) ||
          !read_intact(folder / optimizer_name, found.optimizer)) {
        found.weights.clear();
      }
    }
    world.share(found.weights, holder);
    if (found.weights.empty()) continue;
    world.share(found.optimizer, holder);
    found.is_on_this_host = offers[world.rank()] == offers[holder];
    try {
      found.position = position_of(parse_safetensors(found.weights).metadata);
    } catch (const Error& error) {
      throw Error("cannot use the checkpoint in " + log_folder.string() + ": " + error.what(),
                  error.fix());
    }
    return found;
  }
}

}  // namespace clusterctl::trainer

#include "trainer/checkpoint/copy.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "common/folders/log_folder.hpp"
#include "trainer/checkpoint/whole_file.hpp"

namespace clusterctl::trainer {
namespace {

namespace fs = std::filesystem;

void discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void check(const std::error_code& error, const fs::path& path) {
  if (!error) return;
  throw Error("cannot write " + path.string() + ": " + error.message(),
              "free some space there, or name another folder with --log-dir");
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  check(error, folder);
}

std::string lines_of(const std::vector<std::string>& classes) {
  std::string lines;
  for (const std::string& name : classes) lines += name + '\n';
  return lines;
}

// Returns the descriptor that holds the lock.
int lock_copy(const fs::path& log_folder, int copy, int access, int kind) {
  const fs::path lock = checkpoints_folder(log_folder) / ("lock-" + std::to_string(copy));
  const int fd = ::open(lock.c_str(), access | O_CLOEXEC, 0666);
  // A filesystem without locks, or without room, fails in other ways.
  if (fd < 0 || ::flock(fd, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) return fd;
  throw Error("another job is writing checkpoints to " + log_folder.string(),
              "stop that job, or give this one another --log-dir");
}

// The loss shows a ruined update only in the step after it.
void require_finite(const Tensors& weights) {
  for (const auto& [name, tensor] : weights) {
    if (tensor.scalar_type() != at::kFloat) continue;
    const at::Tensor on_host = tensor.cpu();
    const std::span values(on_host.const_data_ptr<float>(), on_host.numel());
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) continue;
    throw Error(name + " is no longer finite", "lower --lr, or add --warmup-epochs");
  }
}

}  // namespace

CheckpointCopy::CheckpointCopy(fs::path folder) : folder_(std::move(folder)) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
}

void CheckpointCopy::save_classes(const std::vector<std::string>& classes) const {
  make_folder(folder_);
  write_whole_file(folder_ / classes_name, lines_of(classes));
}

void CheckpointCopy::save(const Snapshot& snapshot) const {
  require_finite(snapshot.weights);
  remove_drafts();
  try {
    write_generation(snapshot);
  } catch (const Error&) {
    remove_drafts();
    throw;
  }
  const std::int64_t step = snapshot.position.step;
  // Later steps are damaged, or this run would have started from them.
  int older = 0;
  for (const SavedStep& other : list_generations(folder_)) {
    if (other.step > step || (other.step < step && ++older > 1)) discard(other.path);
  }
  if (snapshot.is_best) keep_as_best(step);
}

void CheckpointCopy::write_generation(const Snapshot& snapshot) const {
  const fs::path generation = generation_folder(folder_, snapshot.position.step);
  const fs::path draft = generation.string() + ".part";
  make_folder(draft);
  const TensorMetadata metadata = metadata_of(snapshot.position);
  write_safetensors(draft / weights_name, snapshot.weights, metadata);
  if (snapshot.momentum) write_safetensors(draft / optimizer_name, *snapshot.momentum, metadata);
  sync_folder(draft);

  std::error_code error;
  if (fs::exists(generation, error)) {
    // The same step again, now validated. File by file, one of the two is there at every moment.
    for (const std::string_view name : {optimizer_name, weights_name}) {
      if (!error && fs::exists(draft / name, error))
        fs::rename(draft / name, generation / name, error);
    }
    discard(draft);
  } else {
    fs::rename(draft, generation, error);
  }
  check(error, generation);
  sync_folder(folder_);
}

void CheckpointCopy::keep_as_best(std::int64_t step) const {
  const fs::path weights = generation_folder(folder_, step) / weights_name;
  const fs::path best = best_file(folder_, step);
  std::error_code error;
  fs::create_hard_link(weights, best, error);
  if (error) write_whole_file(best, read_whole_file(weights));
  sync_folder(folder_);
  for (const SavedStep& other : list_best_files(folder_)) {
    if (other.step != step) discard(other.path);
  }
}

// What a kill in mid-write left behind.
void CheckpointCopy::remove_drafts() const {
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.extension().string().starts_with(".part") ||
        path.filename().string().starts_with(part_prefix))
      discard(path);
  }
}

void require_unclaimed(const fs::path& log_folder) {
  for (int copy = 0; copy < checkpoint_copies; ++copy) {
    ::close(lock_copy(log_folder, copy, O_RDONLY, LOCK_SH));
  }
}

void claim_copy(const fs::path& log_folder, int copy) {
  std::error_code ignored;
  fs::create_directories(checkpoints_folder(log_folder), ignored);
  lock_copy(log_folder, copy, O_WRONLY | O_CREAT, LOCK_EX);
}

bool has_other_classes(const fs::path& log_folder, std::int64_t run,
                       const std::vector<std::string>& classes) {
  for (int copy = 0; copy < checkpoint_copies; ++copy) {
    const fs::path path = copy_folder(log_folder, run, copy) / classes_name;
    std::error_code ignored;
    if (fs::exists(path, ignored) && read_whole_file(path) != lines_of(classes)) return true;
  }
  return false;
}

void clear_log_folder(const fs::path& log_folder) {
  for (const std::int64_t run : list_runs(log_folder)) {
    for (int copy = 0; copy < checkpoint_copies; ++copy)
      discard(copy_folder(log_folder, run, copy));
  }
  discard(log_folder / timeline_name);
}

}  // namespace clusterctl::trainer

#include "trainer/checkpoint/saver.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include "common/folders/log_folder.hpp"

namespace clusterctl::trainer {

Saver::Saver(const SaverSettings& settings, World& world)
    : world_(world), log_folder_(settings.log_folder), wait_limit_(settings.wait_limit) {
  const SlotContext slot = world.slot();
  const std::filesystem::path& folder = settings.log_folder;
  const bool writes = slot.leads_host() && slot.host < checkpoint_copies;
  // A job on other hosts, but for this one, has another copy here than we would.
  if (slot.leads_host()) require_unclaimed(folder);
  world.from_each_rank(0);
  if (writes) claim_copy(folder, slot.host);

  // This meeting also shows that no other job holds a copy.
  const auto runs = slot.leads_host() ? list_runs(folder) : std::vector<std::int64_t>();
  run_ = std::ranges::max(world.from_each_rank(runs.empty() ? 0 : runs.front()));
  if (settings.clear_log && slot.leads_host()) clear_log_folder(folder);
  if (settings.clear_log || run_ == 0) {
    // And this one, that every host has finished clearing.
    run_ = world.from_each_rank(std::max<std::int64_t>(run_ + 1, std::time(nullptr))).front();
  }
  if (writes) copy_.emplace(copy_folder(folder, run_, slot.host));
}

void Saver::require_same_classes(const std::vector<std::string>& classes) {
  const bool differs = world_.slot().leads_host() && has_other_classes(log_folder_, run_, classes);
  if (std::ranges::max(world_.from_each_rank(differs ? 1 : 0)) == 0) return;
  throw Error(
      "the checkpoint in " + log_folder_.string() + " was trained on classes with other names",
      "name another --log-dir, or start from scratch with --clear-log; --weights starts from its "
      "weights");
}

void Saver::save_classes(const std::vector<std::string>& classes) {
  try {
    if (copy_) copy_->save_classes(classes);
  } catch (const Error& error) {
    say(std::string("warning: ") + error.what());
    failure_ = error;
  }
  count_copies();
}

void Saver::start(std::int64_t step, bool needed, const std::function<Snapshot()>& take_snapshot) {
  if (!copy_) return;
  const bool busy = writing_.valid() && writing_.wait_for(Seconds(0)) != std::future_status::ready;
  if (busy && !needed) return;
  await_writer();
  if (writing_.valid()) return;
  writing_ = std::async(std::launch::async, [this, step, taken = take_snapshot()]() mutable {
    const Snapshot snapshot = std::move(taken);  // Freed here, not when the future is.
    try {
      copy_->save(snapshot);
    } catch (const Error& error) {
      say("warning: the checkpoint of step " + std::to_string(step) +
          " is not saved on this host: " + error.what());
      throw;
    }
  });
}

int Saver::finish() {
  await_writer();
  return count_copies();
}

// A writer that hangs is left to hang, so that one bad disk does not end the job.
void Saver::await_writer() {
  if (!writing_.valid()) return;
  if (writing_.wait_for(wait_limit_) != std::future_status::ready) {
    failure_ =
        Error("writing a checkpoint makes no progress", "look for a hung mount on this host");
    say(std::string("warning: ") + failure_->what());
    wait_limit_ = Seconds(0);
    return;
  }
  try {
    failure_.reset();
    writing_.get();
  } catch (const Error& error) {
    failure_ = error;
  }
}

int Saver::count_copies() {
  const auto copies = std::ranges::count(world_.from_each_rank(copy_ && !failure_ ? 1 : 0), 1);
  if (copies > 0) return static_cast<int>(copies);
  if (!failure_) throw Failure("no host could save a checkpoint", "", FailureClass::peer);
  throw Failure(std::string("no host could save a checkpoint: ") + failure_->what(),
                failure_->fix());
}

}  // namespace clusterctl::trainer

#include "trainer/loop/tracer.hpp"

#include <algorithm>

#include "common/folders/log_folder.hpp"
#include "trainer/checkpoint/whole_file.hpp"

namespace clusterctl::trainer {
namespace {

// More would only make the file slow to open.
constexpr std::int64_t max_steps = 200;
constexpr int max_ranks = 64;

}  // namespace

Tracer::Tracer(World& world, c10::Device device, const std::filesystem::path& log_folder)
    : world_(world), file_(log_folder / timeline_name) {
  world.from_each_rank(0);  // The hosts' clocks differ, so times count from this meeting.
  timeline_.emplace(world.rank(), device);
}

Timeline* Tracer::timeline_for_next_step() {
  if (++steps_ > max_steps) finish();
  return timeline_ ? &*timeline_ : nullptr;
}

bool Tracer::is_full() const {
  return steps_ == max_steps;
}

void Tracer::finish() {
  if (!timeline_) return;
  const std::string own = timeline_->take_events();
  timeline_.reset();
  std::string all;
  const int stride = (world_.size() - 1) / max_ranks + 1;
  for (int rank = 0; rank < world_.size(); rank += stride) {
    std::string events = own;
    world_.share(events, rank);
    if (world_.rank() == 0) all += events;
  }
  if (world_.rank() != 0) return;
  try {
    write_whole_file(file_, trace_of(all));
    say("the timeline is in " + file_.string());
  } catch (const Error& error) {
    say(std::string("warning: the timeline is lost: ") + error.what());
  }
}

}  // namespace clusterctl::trainer

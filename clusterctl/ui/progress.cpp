#include "clusterctl/ui/progress.hpp"

namespace clusterctl {
namespace {

Task<> keep_showing(NoteBoard& notes, const std::function<std::string()>& progress) {
  while (true) {
    co_await sleep_for(250ms);
    notes.show();
    if (progress) show_passing_line(progress());
  }
}

}  // namespace

Task<bool> show_progress_of(Task<> work, NoteBoard& notes, std::function<std::string()> progress) {
  TaskGroup display;
  display.spawn(keep_showing(notes, progress));
  const bool has_finished = co_await ends_before(interrupted(), std::move(work));
  show_passing_line("");
  notes.show();
  co_return has_finished;
}

}  // namespace clusterctl

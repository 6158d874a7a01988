#include "clusterctl/commands/attending.hpp"

#include "clusterctl/render/chores_json.hpp"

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

Task<bool> attend(Task<> work, NoteBoard& notes, std::function<std::string()> progress) {
  TaskGroup display;
  display.spawn(keep_showing(notes, progress));
  const bool has_finished = co_await ends_before(interrupted(), std::move(work));
  show_passing_line("");
  notes.show();
  co_return has_finished;
}

Task<bool> attend_copies(Task<> work, NoteBoard& notes, const std::vector<HostCopy>& copies,
                         const Flags& flags) {
  const std::function<std::string()> progress = [&copies, start = Clock::now()] {
    return copy_progress(copies, std::chrono::duration<double>(Clock::now() - start).count());
  };
  const bool has_finished = co_await attend(std::move(work), notes, progress);
  if (flags.json) {
    Console::results().write(copies_json(copies, flags.dry_run));
  } else {
    show_copies(copies, /*is_push=*/flags.verb != Verb::pull, flags.dry_run);
  }
  co_return has_finished;
}

}  // namespace clusterctl

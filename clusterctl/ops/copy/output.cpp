#include "clusterctl/ops/copy/output.hpp"

#include "clusterctl/ui/outcome_json.hpp"
#include "clusterctl/ui/outcomes.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_shown_names = 20;

std::string describe(const HostCopy& copy, bool is_push, bool dry_run) {
  const std::string place = is_push ? copy.path : parent_folder(copy.path) + "/HOST";
  const Difference& difference = copy.difference;
  if (!copy.written_by.empty()) return format_text("{}: shared with {}", place, copy.written_by);
  if (difference.changes == 0) return place + ": up to date";
  std::string text =
      format_text("{}: {} {}changed, {} {}", place, counted(difference.changes, "item"),
                  dry_run ? "would be " : "", size_text(difference.lacking_bytes),
                  dry_run ? "to copy" : "copied");
  if (!dry_run) return text;
  const size_t shown = std::min(max_shown_names, difference.names.size());
  for (size_t i = 0; i < shown; ++i) text += "\n    " + difference.names[i];
  const int64_t more = difference.changes - static_cast<int64_t>(shown);
  return more > 0 ? text + format_text("\n    and {} more", more) : text;
}

Json copy_json(const HostCopy& copy) {
  return outcome_json(copy.outcome, {{"path", text_or_null(copy.path)},
                                     {"changed", copy.difference.changes},
                                     {"changed_names", copy.difference.names},
                                     {"bytes_lacking", copy.difference.lacking_bytes},
                                     {"bytes_copied", copy.received_bytes},
                                     {"controller_bytes", copy.controller_bytes},
                                     {"shared_with", text_or_null(copy.written_by)}});
}

std::string copies_json(const std::vector<HostCopy>& copies, bool dry_run) {
  int64_t controller_bytes = 0;
  for (const HostCopy& copy : copies) controller_bytes += copy.controller_bytes;
  return document({{"dry_run", dry_run},
                   {"controller_bytes", controller_bytes},
                   {"hosts", list_of(copies, copy_json)}});
}

}  // namespace

void show_copies(const std::vector<HostCopy>& copies, bool is_push, bool dry_run) {
  HostGroups<std::string> groups;
  NoteBoard notes;
  int64_t sent = 0;
  int64_t received = 0;
  for (const HostCopy& copy : copies) {
    sent += copy.controller_bytes;
    received += copy.received_bytes;
    if (copy.outcome.ending != Ending::ok) continue;
    groups.add(describe(copy, is_push, dry_run), copy.outcome.host);
    if (!copy.failure.empty() && copy.controller_bytes > 0) {
      notes.add(copy.outcome.host,
                "copied from here, since reading from a peer failed: " + copy.failure);
    }
  }
  notes.show();
  const Console& console = Console::results();
  for (const auto& group : groups) {
    console.write(console.paint(Colour::bold, group.names()) + "  ");
    for (const auto& line : split(*group.key, '\n')) console.line(line);
  }
  if (is_push && received > sent) {
    console.line(format_text("{} left this machine, and the hosts passed on {}", size_text(sent),
                             size_text(received - sent)));
  }
}

std::string copy_progress(const std::vector<HostCopy>& copies, double seconds) {
  int64_t received = 0;
  int64_t expected = 0;
  int done = 0;
  for (const HostCopy& copy : copies) {
    const Ending ending = copy.outcome.ending;
    const bool is_over = ending != Ending::interrupted && ending != Ending::not_started;
    received += copy.received_bytes;
    expected += is_over ? copy.received_bytes : copy.expected_bytes();
    done += is_over ? 1 : 0;
  }
  const std::string hosts = format_text("{} of {} hosts", done, copies.size());
  if (expected == 0) return "comparing: " + hosts;
  return format_text("{}  {}/s  {}", progress_bar(received, expected),
                     size_text(static_cast<int64_t>(static_cast<double>(received) / seconds)),
                     hosts);
}

Task<bool> show_progress_of_copies(Task<> work, NoteBoard& notes,
                                   const std::vector<HostCopy>& copies, CopyDisplay display) {
  const std::function<std::string()> progress = [&copies, start = Clock::now()] {
    return copy_progress(copies, std::chrono::duration<double>(Clock::now() - start).count());
  };
  const bool has_finished = co_await show_progress_of(std::move(work), notes, progress);
  if (display.as_json) {
    Console::results().write(copies_json(copies, display.dry_run));
  } else {
    show_copies(copies, display.is_push, display.dry_run);
  }
  co_return has_finished;
}

}  // namespace clusterctl

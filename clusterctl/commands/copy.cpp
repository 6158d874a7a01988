#include "clusterctl/copy/copy.hpp"

#include "clusterctl/commands/attending.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// Each of them is a list of files in memory, and a file open.
constexpr int usual_pull_fanout = 32;

Task<std::optional<Source>> read_with_progress(Strings paths) {
  int64_t hashed = 0;
  const Tally tally = [&hashed](int64_t bytes) { hashed += bytes; };
  const std::function<std::string()> progress = [&] { return "hashing: " + size_text(hashed); };
  std::optional<Source> source;
  NoteBoard none;
  co_await attend(store_result(read_source(std::move(paths), tally), source), none, progress);
  if (source && !source->special.empty()) show_notice(describe_special(*source));
  co_return source;
}

}  // namespace

Task<int> run_copy(Fleet& fleet, const Flags& flags) {
  const ChoreFlags& chore = flags.chore;
  const bool is_push = flags.verb == Verb::push;
  NoteBoard notes;
  const CopyOrder order{.sources = {chore.words.begin(), chore.words.end() - 1},
                        .destination = chore.words.back(),
                        .sudo = chore.sudo,
                        .fanout = chore.fanout.value_or(is_push ? most_hosts : usual_pull_fanout),
                        .dry_run = flags.dry_run,
                        .may_relay = !chore.direct,
                        .on_note = [&notes](const std::string& host, const std::string& text) {
                          notes.add(host, text);
                        }};
  std::optional<Source> source;
  if (is_push) {
    source = co_await read_with_progress(order.sources);
    if (!source) co_return exit_interrupted;
  } else if (is_file(order.destination)) {
    throw InputError(order.destination + " is a file",
                     "name a folder, which gets one for each host");
  }

  std::vector<HostCopy> copies;
  Task<> work =
      is_push ? push(fleet, std::move(*source), order, copies) : pull(fleet, order, copies);
  const bool has_finished = co_await attend_copies(std::move(work), notes, copies, flags);
  if (!has_finished) show_notice("the same command goes on from here");
  co_return conclude(copies, has_finished);
}

}  // namespace clusterctl

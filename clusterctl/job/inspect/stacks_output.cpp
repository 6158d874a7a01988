#include "clusterctl/job/inspect/stacks_output.hpp"

#include <set>

#include "clusterctl/job/state/status_output.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/stack_json.hpp"
#include "common/stacks/groups.hpp"

namespace clusterctl {
namespace {

// A healthy job's ranks are all over the place.
constexpr size_t max_detailed_groups = 6;

std::vector<StackGroup> groups_of(const JobStacks& stacks) {
  std::vector<StackGroup> all;
  for (const auto& [host, stack] : stacks.ranks) all.emplace_back(summarize(stack)).host = host;
  return merge_groups(all);
}

const RankStack& first_stack_of(const StackGroup& group, const JobStacks& stacks) {
  return std::ranges::find_if(
             stacks.ranks,
             [&](const JobStacks::Rank& one) { return one.stack.rank == group.ranks.front(); })
      ->stack;
}

// The ranks of its process group that are not in it, for the collective that this group is in.
// Nothing unless the collective has been pending for a while, which is when it has a number.
std::vector<int> missing_from(const StackGroup& group, const std::vector<StackGroup>& groups,
                              const JobStacks& stacks) {
  const auto& collective = first_stack_of(group, stacks).collective;
  if (!group.is_in_collective || !collective || collective->number == 0) return {};
  std::set<int> missing(collective->members.begin(), collective->members.end());
  for (size_t i = 0; collective->members.empty() && i < stacks.ranks.size(); ++i)
    missing.insert(stacks.ranks[i].stack.rank);
  for (const StackGroup& other : groups) {
    for (size_t i = 0; other.state == group.state && i < other.ranks.size(); ++i)
      missing.erase(other.ranks[i]);
  }
  return {missing.begin(), missing.end()};
}

// Of a run of frames in libraries, the one that the user's code called tells the most.
void add_frames(const std::vector<StackFrame>& frames, bool shows_all, std::vector<Row>& rows) {
  for (size_t i = frames.size(); i-- > 0;) {
    const StackFrame& frame = frames[i];
    const bool is_own = is_own_frame(frame);
    const bool is_entry = i + 1 < frames.size() && is_own_frame(frames[i + 1]);
    if (!shows_all && !is_own && !is_entry && i > 0) continue;
    const size_t package = frame.file.rfind("-packages/");
    const std::string file = shows_all                      ? frame.file
                             : package != std::string::npos ? frame.file.substr(package + 10)
                                                            : split(frame.file, '/').back();
    const Colour colour = is_own ? Colour::bold : Colour::dim;
    rows.push_back({{(is_own ? "> " : "  ") + frame.function, colour},
                    {format_text("{}:{}", file, frame.line), colour}});
  }
}

void show_threads(const StackGroup& group, const RankStack& stack, bool shows_all) {
  const Console& console = Console::results();
  for (const ThreadStack& thread : stack.threads) {
    if (thread.frames.empty() || thread.frames.front().file.empty()) continue;
    const std::string part = &thread == stack.threads.data()      ? ""
                             : thread.pid == stack.threads[0].pid ? ", another thread"
                                                                  : ", a process that it started";
    console.line("");
    console.line(
        format_text("rank {}{} (process {} on {}):", stack.rank, part, thread.pid, group.host));
    std::vector<Row> rows;
    add_frames(thread.frames, shows_all, rows);
    show_table(console, rows, false, "  ");
  }
}

Json thread_json(const ThreadStack& thread) {
  const auto frame_json = [](const StackFrame& frame) {
    Json json = stack_frame_json(frame);
    json["own"] = !frame.file.empty() && is_own_frame(frame);
    return json;
  };
  return {{"pid", thread.pid}, {"frames", list_of(thread.frames, frame_json)}};
}

}  // namespace

void show_stacks(const JobStacks& stacks, bool shows_all) {
  const Console& console = Console::results();
  const std::vector<StackGroup> groups = groups_of(stacks);
  std::vector<Row> rows = stack_rows(groups);
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::vector<int> missing = missing_from(groups[i], groups, stacks);
    if (!missing.empty()) rows[i].push_back({"without " + fold_numbers(missing), Colour::dim});
  }
  show_table(console, rows, false);
  if (!stacks.nccl_report.empty()) console.write("\nNCCL reports:\n");
  for (const auto& line : stacks.nccl_report) console.line("  " + line);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (shows_all || i + 1 < max_detailed_groups || i + 1 == groups.size())
      show_threads(groups[i], first_stack_of(groups[i], stacks), shows_all);
  }
}

std::string stacks_json(const JobView& job, const JobStacks& stacks) {
  const std::vector<StackGroup> groups = groups_of(stacks);
  const auto group_json = [&](const StackGroup& group) {
    const RankStack& stack = first_stack_of(group, stacks);
    Json json = stack_group_json(group);
    json["odd"] = &group == find_odd_group(groups);
    json["missing"] = missing_from(group, groups, stacks);
    json["problem"] = text_or_null(stack.problem);
    json["threads"] = list_of(stack.threads, thread_json);
    return json;
  };
  const auto silent = [](const SilentHost& host) {
    return Json{{"name", host.name}, {"message", host.why}};
  };
  return document({{"job", job.job.id},
                   {"attempt", job.job.attempt},
                   {"groups", list_of(groups, group_json)},
                   {"nccl", stacks.nccl_report},
                   {"unreachable", list_of(stacks.silent, silent)}});
}

}  // namespace clusterctl

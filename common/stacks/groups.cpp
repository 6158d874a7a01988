#include "common/stacks/groups.hpp"

#include <algorithm>
#include <tuple>

namespace clusterctl {
namespace {

using Frames = std::vector<StackFrame>;

bool is_in_standard_library(const StackFrame& frame) {
  return frame.file.starts_with("<frozen ") ||
         ((contains(frame.file, "/lib/python3") || contains(frame.file, "/lib64/python3")) &&
          !contains(frame.file, "-packages/"));
}

bool has_frame_in(const Frames& frames, std::string_view file) {
  return std::ranges::any_of(frames, [&](const auto& frame) { return frame.file.ends_with(file); });
}

// A program may be an installed package itself, with no more of its own than a script that starts
// it.
Frames telling_frames(const Frames& frames) {
  Frames own;
  Frames outside_torch;
  for (const StackFrame& frame : frames) {
    if (is_own_frame(frame) && !contains(frame.file, "/bin/")) own.push_back(frame);
    if (!is_in_standard_library(frame) && !contains(frame.file, "-packages/torch/"))
      outside_torch.push_back(frame);
  }
  return !own.empty() ? own : !outside_torch.empty() ? outside_torch : frames;
}

std::string describe(Activity activity) {
  constexpr std::array texts = {"",       "stopped",           "in the kernel",
                                "asleep", "waiting for input", "waiting for a lock",
                                "running"};  // In the order of Activity.
  return texts.at(static_cast<size_t>(activity));
}

// Empty when it is in none.
std::string describe_collective(const RankStack& stack) {
  const PendingCollective pending = stack.collective.value_or(PendingCollective());
  std::string name = pending.name;
  for (const StackFrame& frame : stack.threads.front().frames) {
    if (frame.file.ends_with("torch/distributed/distributed_c10d.py")) name = frame.function;
  }
  return name.empty() || pending.number == 0 ? name : format_text("{} #{}", name, pending.number);
}

// The rank's own line would only say that it waits for a batch.
const ThreadStack* awaited_data_worker(const RankStack& stack) {
  const ThreadStack& main = stack.threads.front();
  if (!has_frame_in(main.frames, "torch/utils/data/dataloader.py")) return nullptr;
  const auto worker = std::ranges::find_if(stack.threads, [&](const ThreadStack& thread) {
    return thread.pid != main.pid && has_frame_in(thread.frames, "data/_utils/worker.py");
  });
  return worker != stack.threads.end() ? &*worker : nullptr;
}

}  // namespace

bool is_own_frame(const StackFrame& frame) {
  const bool is_generated =
      frame.file.starts_with("<eval_with_key>") || contains(frame.file, "/torchinductor_");
  return !is_in_standard_library(frame) && !contains(frame.file, "-packages/") && !is_generated;
}

std::string file_and_line(const StackFrame& frame) {
  if (frame.file.empty()) return {};
  return format_text("{}:{}", split(frame.file, '/').back(), frame.line);
}

StackGroup summarize(const RankStack& stack) {
  StackGroup group{.ranks = {stack.rank}};
  if (stack.threads.empty()) return group;
  const ThreadStack* worker = awaited_data_worker(stack);
  const ThreadStack& thread = worker != nullptr ? *worker : stack.threads.front();
  const Frames frames = telling_frames(thread.frames);
  group.place = frames.empty() ? StackFrame{"(no Python frame)"} : frames.front();
  for (const StackFrame& frame : frames) group.callers += file_and_line(frame) + " ";
  // A frozen rank may have begun a collective, and is still why it does not complete.
  if (thread.activity != Activity::stopped) group.state = describe_collective(stack);
  group.is_in_collective = !group.state.empty();
  if (group.is_in_collective) return group;
  group.state = describe(thread.activity);
  if (worker != nullptr)
    group.state += group.state.empty() ? "in a data worker" : ", in a data worker";
  return group;
}

std::vector<StackGroup> merge_groups(const std::vector<StackGroup>& groups) {
  std::map<std::tuple<std::string, std::string, std::string>, StackGroup> by_key;
  for (const StackGroup& group : groups) {
    const auto [entry, is_new] =
        by_key.try_emplace({group.callers, group.place.function, group.state}, group);
    if (is_new) continue;
    std::vector<int>& ranks = entry->second.ranks;
    ranks.insert(ranks.end(), group.ranks.begin(), group.ranks.end());
  }
  std::vector<StackGroup> merged;
  for (auto& [key, group] : by_key) std::ranges::sort(merged.emplace_back(std::move(group)).ranks);
  std::ranges::sort(merged, {}, [](const StackGroup& group) {
    return std::tuple(group.ranks.size(), group.is_in_collective, group.ranks.front());
  });
  return merged;
}

const StackGroup* find_odd_group(const std::vector<StackGroup>& groups) {
  if (groups.size() < 2) return nullptr;
  const auto outside = std::ranges::find(groups, false, &StackGroup::is_in_collective);
  if (outside != groups.end() && std::ranges::any_of(groups, &StackGroup::is_in_collective))
    return &*outside;
  // The stages of a pipeline all differ, and none of them is odd for that.
  size_t ranks = 0;
  for (const StackGroup& group : groups) ranks += group.ranks.size();
  return 2 * groups.back().ranks.size() > ranks ? &groups.front() : nullptr;
}

}  // namespace clusterctl

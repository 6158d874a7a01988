#include "agent/job/diagnostics/rank_stacks.hpp"

#include <algorithm>
#include <thread>

#include "agent/job/diagnostics/activity.hpp"
#include "agent/job/python/hook.hpp"
#include "agent/job/python/interpreter.hpp"
#include "common/model/enum_name.hpp"
#include "common/model/progress_record.hpp"
#include "common/os/files.hpp"
#include "common/stacks/groups.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

using Frames = std::vector<StackFrame>;

constexpr size_t max_threads = 16;

bool waits_for_workers(const Frames& frames) {
  return std::ranges::any_of(frames, [](const StackFrame& frame) {
    return contains(frame.file, "torch/distributed/elastic/agent/") ||
           contains(frame.file, "deepspeed/launcher/") || frame.file.ends_with("/subprocess.py") ||
           (contains(frame.file, "multiprocessing/") && frame.function == "join");
  });
}

// A forked process still has the frames of its parent, which say nothing about it.
void drop_inherited(Frames& frames) {
  const auto start = std::ranges::find_if(frames, [](const StackFrame& frame) {
    return frame.function == "_bootstrap" && frame.file.ends_with("multiprocessing/process.py");
  });
  frames.erase(start, frames.end());
}

// Pools and loggers keep many threads and processes that only wait for work.
bool is_at_work(const Frames& frames) {
  return !frames.empty() && !is_in_python_hook(frames.back()) &&
         std::ranges::any_of(frames, [](const StackFrame& frame) {
           return is_own_frame(frame) || frame.file.ends_with("data/_utils/fetch.py");
         });
}

// A thread that computes waits for the GIL now and then.
Activity steady_activity_of(pid_t pid, const ProcessTree& tree) {
  Activity activity = activity_of(pid, tree);
  for (int look = 0; look < 10 && activity == Activity::locked; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    activity = activity_of(pid, tree);
  }
  return activity;
}

std::optional<int> rank_variable_of(pid_t pid) {
  for (const auto& entry :
       split(read_file(format_text("/proc/{}/environ", pid)).value_or(""), '\0')) {
    const auto number = entry.starts_with("RANK=") ? parse_integer(entry.substr(5)) : std::nullopt;
    if (number) return static_cast<int>(*number);
  }
  return std::nullopt;
}

class StackReader {
public:
  explicit StackReader(const RankProcess& rank)
      : rank_(rank), reports_(read_collective_reports(rank.progress_path)) {}

  std::vector<RankStack> read() {
    if (const auto record = read_progress_record(rank_.progress_path)) return {of_trainer(*record)};
    visit(rank_.pid, std::nullopt);
    if (stacks_.empty()) {
      const std::string name = read_file(format_text("/proc/{}/comm", rank_.pid)).value_or("");
      stacks_.push_back(of_program(printable(trim(name))));
    }
    if (stacks_.size() == 1 && !rank_.is_per_node) stacks_[0].rank = rank_.rank;
    return std::move(stacks_);
  }

private:
  RankStack of_program(std::string function) const {
    return {.rank = rank_.rank,
            .threads = {{rank_.pid, {{std::move(function)}}, activity_of(rank_.pid, tree_)}},
            .problem = problem_};
  }

  RankStack of_trainer(const ProgressRecord& record) const {
    RankStack stack =
        of_program(format_text("step {}: {}", record.steps + 1, name_of(record.phase)));
    if (record.waits_for_peers > 0)
      stack.collective = {std::string(name_of(record.collective)), record.collectives};
    return stack;
  }

  std::vector<Frames> threads_of(pid_t pid) {
    try {
      const auto python = Interpreter::of(pid);
      std::vector<Frames> threads = python ? python->read_threads() : std::vector<Frames>();
      if (!threads.empty()) drop_inherited(threads.front());
      return threads;
    } catch (const Error& error) {
      problem_ = error.what();
      return {};
    }
  }

  // `owner` is the stack of the rank that started this process, if one did.
  void visit(pid_t pid, std::optional<size_t> owner) {
    std::vector<Frames> threads = threads_of(pid);
    const size_t known = stacks_.size();
    const bool may_be_rank = !threads.empty() && !owner;
    if (reports_.contains(pid) || (may_be_rank && !waits_for_workers(threads.front()))) {
      owner = add_rank(pid, threads);
    } else if (owner && !threads.empty()) {
      add_thread(*owner, {pid, threads.front(), activity_of(pid, tree_)});
    }
    for (auto [child, end] = tree_.equal_range(pid); child != end; ++child)
      visit(child->second.pid, owner);
    if (may_be_rank && stacks_.size() == known) add_rank(pid, threads);
  }

  size_t add_rank(pid_t pid, std::vector<Frames> threads) {
    const size_t index = stacks_.size();
    RankStack& stack = stacks_.emplace_back(rank_variable_of(pid).value_or(rank_.rank));
    if (const auto report = reports_.find(pid); report != reports_.end()) {
      stack.rank = report->second.rank;
      stack.collective = report->second.pending;
    }
    if (threads.empty()) stack.problem = problem_;
    threads.resize(std::max<size_t>(1, threads.size()));
    stack.threads.push_back({pid, std::move(threads.front()), steady_activity_of(pid, tree_)});
    for (size_t i = 1; i < threads.size(); ++i) add_thread(index, {pid, std::move(threads[i])});
    return index;
  }

  void add_thread(size_t stack, ThreadStack thread) {
    std::vector<ThreadStack>& threads = stacks_[stack].threads;
    const bool is_new = std::ranges::count(threads, thread.frames, &ThreadStack::frames) == 0;
    if (is_new && threads.size() < max_threads && is_at_work(thread.frames))
      threads.push_back(std::move(thread));
  }

  const RankProcess& rank_;
  ProcessTree tree_ = read_process_tree();
  std::map<pid_t, CollectiveReport> reports_;
  std::vector<RankStack> stacks_;
  std::string problem_;
};

}  // namespace

std::vector<RankStack> read_rank_stacks(const RankProcess& rank) {
  return StackReader(rank).read();
}

}  // namespace clusterctl

#pragma once

#include "agent/job/runner/launcher.hpp"
#include "agent/job/runner/pipes.hpp"
#include "agent/store/record_file.hpp"

namespace clusterctl {

// One attempt of a job on this host: its record, its ranks, and Open MPI's process if it has one.
class Attempt {
public:
  explicit Attempt(SlotContext slot);

  // Reports `ready`, or why not.
  void prepare(Task<RankEnvironment> rank_environment);
  void obey(const RunnerCommand& command);
  ProgressStats take_progress_stats() {
    return ranks_ ? ranks_->take_progress_stats() : ProgressStats();
  }
  void begin_ending(const RunnerCommand& command);
  // Returns once the ranks are gone.
  Task<> finish();

  const SlotContext& slot() const { return slot_; }
  RecordFile& record() { return record_; }
  LogWriter& log() { return log_; }

private:
  Task<> get_ready(Task<RankEnvironment> rank_environment);
  Task<> end_ranks(RunnerCommand command);
  Task<std::optional<KernelEvent>> find_gpu_fault();

  SlotContext slot_;
  RecordFile record_;
  LogWriter log_;
  Strings earlier_gpu_messages_;
  std::optional<Launcher> launcher_;
  std::optional<LocalRanks> ranks_;
  std::optional<Pipes> pipes_;
  bool is_ending_ = false;
  std::optional<TaskGroup> preparation_;
  std::optional<TaskGroup> sampling_;
  TaskGroup inspections_;
  TaskGroup launching_{TaskGroup::Failure::fatal};
  TaskGroup ending_;
};

}  // namespace clusterctl

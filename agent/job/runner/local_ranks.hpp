#pragma once

#include <functional>
#include <list>

#include "agent/job/diagnostics/oom_watch.hpp"
#include "agent/job/runner/rank.hpp"
#include "agent/job/runner/rank_environment.hpp"
#include "agent/job/runner/rank_variables.hpp"
#include "common/async/message_stream.hpp"
#include "common/model/rank_requests.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

using Reporter = std::function<void(RunnerEvent)>;

// This host's part in one attempt.
struct SlotContext {
  const StartRunner& start;
  TempDirs temp_dirs;
  Job job;
  int index = 0;  // In `job.hosts`.
  HostSpec host;  // Cut down to that place's share.
  Reporter report;

  Shard shard() const { return {index, static_cast<int>(job.hosts.size())}; }
};

// Starts this host's ranks, itself or when mpirun asks for each, and reports how they end.
class LocalRanks {
public:
  // `folder` takes their logs.
  LocalRanks(const SlotContext& slot, RankEnvironment place, std::string folder);

  void start(MeetingPoint meeting);
  ProgressStats take_progress_stats();
  Task<HostStacks> read_stacks();
  // Throws Error unless that rank runs here.
  RankSetting setting_of(int rank) const;

  // Gives them time to end by themselves, and returns those that did not.
  // With `takes_stacks` it also reads their stacks, and stores those.
  Task<std::vector<LiveRank>> outwait(Duration wait_limit, bool takes_stacks);
  // SIGTERM, then SIGKILL, for the ranks and all that they started. `launcher` is spared.
  Task<> end(pid_t launcher, Duration grace);
  // Cuts that grace short.
  void kill_within(Duration grace) { kill_time_ = std::min(kill_time_, after(grace)); }

private:
  Task<> serve_mpirun(int local_rank, std::unique_ptr<AsyncFd> listener);
  Task<> run(int local_rank, Variables from_mpirun, MessageStream* stub);
  Command command_for(int local_rank, Variables from_mpirun) const;
  Task<RunnerEvent> await_end(Rank& rank);
  bool was_asked(const ExitStatus& status) const;
  Task<std::map<int, std::vector<RankStack>>> read_stacks_by_rank();
  Task<HostStacks> with_nccl_report(std::map<int, std::vector<RankStack>> by_rank) const;
  Task<> watch_quiet_work();
  Task<> await_all(Duration limit);

  const SlotContext& slot_;
  RankEnvironment place_;
  std::string folder_;
  TemporaryFolder shared_memory_;
  OomWatch oom_;
  MeetingPoint meeting_;
  std::list<Rank> ranks_;
  int ras_port_ = 0;
  int64_t signs_of_work_ = 0;
  bool is_quiet_ = true;  // The ranks showed no progress of their own at the last heartbeat.
  int64_t shown_progress_ = 0;
  int signal_sent_ = 0;
  Deadline kill_time_ = Deadline::max();
  int unreported_ = 0;
  Event rank_ended_;
  std::optional<TaskGroup> tasks_{std::in_place};
};

}  // namespace clusterctl

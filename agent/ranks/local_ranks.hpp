#pragma once

#include <functional>

#include "agent/link/messages.hpp"
#include "common/async/channel.hpp"
#include "common/os/files.hpp"
#include "common/os/spawn.hpp"

namespace clusterctl {

// This host's ranks of one job: reserves their GPUs, starts each when mpirun asks for it, and
// reports how it ended.
class LocalRanks {
public:
  using Reporter = std::function<void(const Report&)>;

  // Throws when another job holds one of the GPUs.
  LocalRanks(const StartKeeper& job, std::string folder, Variables variables, Reporter report);

  // SIGTERM, then SIGKILL, for the ranks and all that they started. `launcher` is spared.
  Task<> end(pid_t launcher, Duration grace);

private:
  void reserve_gpus();
  Task<> serve(int local_rank, std::unique_ptr<Watched> listener);
  Task<RankEnd> run(int local_rank, StartRank request);
  Command command_for(int local_rank, StartRank request) const;
  bool was_asked(const ExitStatus& status) const;

  const StartKeeper& job_;
  std::string folder_;
  Variables variables_;
  Reporter report_;
  TemporaryFolder shared_memory_;
  int signal_sent_ = 0;
  int running_ = 0;
  Event rank_ended_;
  TaskGroup tasks_;
};

}  // namespace clusterctl

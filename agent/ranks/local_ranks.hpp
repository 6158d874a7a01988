#pragma once

#include <functional>
#include <list>

#include "agent/evidence/oom_watch.hpp"
#include "agent/ranks/rank.hpp"
#include "agent/ranks/rank_variables.hpp"
#include "agent/ranks/workplace.hpp"
#include "common/async/channel.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

using Reporter = std::function<void(Report)>;

// This host's part in one attempt.
struct Seat {
  const StartKeeper& start;
  Scratch scratch;
  Job job;
  int index = 0;  // In `job.hosts`.
  HostSpec host;  // Cut down to that place's share.
  Reporter report;
};

// Starts this host's ranks, itself or when mpirun asks for each, and reports how they end.
class LocalRanks {
public:
  // `folder` takes their logs.
  LocalRanks(const Seat& seat, Workplace place, std::string folder);

  void start(MeetingPoint meeting);
  Vitals take_vitals();

  // Gives them time to end by themselves, and returns those that did not.
  Task<std::vector<Survivor>> outwait(Duration patience);
  // SIGTERM, then SIGKILL, for the ranks and all that they started. `launcher` is spared.
  Task<> end(pid_t launcher, Duration grace);

private:
  Task<> serve_mpirun(int local_rank, std::unique_ptr<Watched> listener);
  Task<> run(int local_rank, Variables from_mpirun, Channel* stand_in);
  Command command_for(int local_rank, Variables from_mpirun) const;
  Task<Report> await_end(Rank& rank);
  bool was_asked(const ExitStatus& status) const;
  Task<> await_all(Duration limit);

  const Seat& seat_;
  Workplace place_;
  std::string folder_;
  TemporaryFolder shared_memory_;
  OomWatch oom_;
  MeetingPoint meeting_;
  std::list<Rank> ranks_;
  int signal_sent_ = 0;
  int unreported_ = 0;
  Event rank_ended_;
  TaskGroup tasks_;
};

}  // namespace clusterctl

#pragma once

#include <map>

#include "clusterctl/ops/run/input.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "clusterctl/remote/fleet/outcome.hpp"

namespace clusterctl {

struct HostRun {
  Outcome outcome;
  std::optional<CommandEnded> end;
};

struct RunSpec {
  RunCommand command;
  Sudo sudo;
  int fanout = 0;
  std::function<void(size_t host, const CommandOutput&)> on_output;
  std::function<void(size_t host)> on_end;
};

// A command on every host.
class ParallelRun {
public:
  ParallelRun(Fleet& fleet, RunSpec spec);

  Task<> finish();
  // Starts no more, and gives those that run a moment to end.
  Task<> interrupt();
  const std::vector<HostRun>& hosts() const { return hosts_; }

private:
  Task<> take_turn(size_t host);
  Task<> run_on(size_t host);
  Task<CommandEnded> follow(size_t host, Session& session);
  Task<> send_input(Session& session, const int& pieces_taken, Event& taken);

  Fleet& fleet_;
  RunSpec spec_;
  std::vector<HostRun> hosts_;
  std::optional<SharedInput> input_;
  Semaphore turns_;
  std::map<size_t, std::unique_ptr<Session>> running_;
  bool is_interrupted_ = false;
  Event ended_;
  TaskGroup tasks_;
};

}  // namespace clusterctl

#include "agent/ranks/local_ranks.hpp"

#include <unistd.h>

#include <csignal>

#include "agent/link/local_socket.hpp"
#include "agent/ranks/descendants.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/log_writer.hpp"
#include "common/async/child.hpp"
#include "common/async/sockets.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Others connect to learn who holds the name, and their connections must not pile up.
Task<> hold(std::unique_ptr<Watched> name) {
  while (true) co_await accept_from(*name);
}

}  // namespace

LocalRanks::LocalRanks(const StartKeeper& job, std::string folder, Variables variables,
                       Reporter report)
    : job_(job),
      folder_(std::move(folder)),
      variables_(std::move(variables)),
      report_(std::move(report)),
      shared_memory_({"/dev/shm", "/tmp", "/var/tmp"}) {
  reserve_gpus();
  const JobHost& host = job.job.hosts.at(job.index);
  for (int local_rank = 0; local_rank < host.ranks; ++local_rank) {
    auto listener = claim_name(rank_socket_name(job.job.run(), host.first_rank + local_rank));
    if (!listener) throw Error("another process holds the socket of one of the job's ranks");
    tasks_.spawn(serve(local_rank, std::move(listener)));
  }
}

void LocalRanks::reserve_gpus() {
  for (const auto& uuid : job_.host.gpu_uuids) {
    auto name = claim_name(gpu_socket_name(uuid));
    if (!name) {
      const auto holder = holder_of(gpu_socket_name(uuid));
      throw Error(compose("{} was just taken by a job of {}", uuid,
                          holder ? user_name(*holder) : "another user"),
                  "start the job again, and it will be planned around that GPU");
    }
    tasks_.spawn(hold(std::move(name)));
  }
}

Task<> LocalRanks::serve(int local_rank, std::unique_ptr<Watched> listener) {
  const auto stand_in = co_await accept_own_user(*listener);
  listener.reset();
  try {
    auto request = co_await within(longest_silence, stand_in->expect<StartRank>());
    if (signal_sent_ == 0) {
      const RankEnd end = co_await run(local_rank, std::move(request));
      report_({.news = News::rank_ended, .rank_end = end});
      if (end.signal.empty() && end.exit_code == 0) stand_in->send(Done{});
    }
  } catch (const Error& error) {
    report_({.news = News::host_failed, .cause = {.message = error.what(), .fix = error.fix()}});
  }
  rank_ended_.notify();
  // mpirun is not told of a failure: it would kill the other ranks, and hide which one was first.
  co_await stand_in->receive();
}

Task<RankEnd> LocalRanks::run(int local_rank, StartRank request) {
  const int rank = job_.job.hosts[job_.index].first_rank + local_rank;
  LogWriter log(log_path(folder_, rank));
  Command command = command_for(local_rank, std::move(request));
  Fd output = log.open_pipe();
  command.output = command.errors = output.get();
  Child child(command);
  output = Fd();
  report_({.news = News::rank_started});

  ++running_;
  const ExitStatus status = co_await child.wait();
  const bool asked = was_asked(status);
  // LLVM's and Intel's OpenMP leave this behind whenever a process does not return from main.
  ::unlink(compose("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", child.pid(), ::getuid()).c_str());
  co_await log.catch_up();
  --running_;
  RankEnd end{.rank = rank, .exit_code = status.code, .asked = asked};
  if (status.signal != 0) end.signal = signal_name(status.signal);
  if (status.code != 0) {
    end.error = log.error();
    end.fix = log.fix();
  }
  co_return end;
}

Command LocalRanks::command_for(int local_rank, StartRank request) const {
  Variables variables = std::move(request.variables);
  // These were changed for Open MPI's own processes only.
  for (const char* name : {"PATH", "TMPDIR", "PWD"}) variables.erase(name);
  variables.insert(variables_.begin(), variables_.end());
  variables["LOCAL_RANK"] = std::to_string(local_rank);
  variables["CLUSTERCTL_METRICS_FILE"] = metrics_path(folder_);
  // A killed rank leaves its segment behind, so it goes where we clean up.
  variables.try_emplace("OMPI_MCA_btl_sm_backing_directory", shared_memory_.path());
  // mpirun hands the first host's OMPI_* values to every rank.
  for (const auto& [name, value] : job_.host.variables) variables[name] = value;

  request.command.at(0) = job_.host.program;
  return {.arguments = std::move(request.command),
          .variables = std::move(variables),
          .folder = is_folder(home_folder()) ? home_folder() : "/",
          .cpus = job_.host.ranks.at(local_rank).cpus};
}

// A rank that was already crashing when our signal came was not asked.
bool LocalRanks::was_asked(const ExitStatus& status) const {
  return signal_sent_ != 0 &&
         (status.signal == 0 || status.signal == SIGTERM || status.signal == signal_sent_);
}

Task<> LocalRanks::end(pid_t launcher, Duration grace) {
  constexpr Duration kill_limit = 10s;
  signal_sent_ = SIGTERM;
  if (signal_descendants(SIGTERM, launcher) > 0) {
    signal_descendants(SIGCONT, launcher);
    const bool gone = co_await outlive_descendants(0, grace, launcher);
    if (!gone) {
      signal_sent_ = SIGKILL;
      co_await outlive_descendants(SIGKILL, kill_limit, launcher);
    }
  }
  const Deadline deadline = after(2s);
  while (running_ > 0 && Clock::now() < deadline) co_await rank_ended_.wait(deadline);
}

}  // namespace clusterctl

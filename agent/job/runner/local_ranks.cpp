#include "agent/job/runner/local_ranks.hpp"

#include <algorithm>
#include <csignal>

#include "agent/job/diagnostics/work_sampler.hpp"
#include "agent/job/python/hook.hpp"
#include "agent/job/runner/descendants.hpp"
#include "agent/job/runner/ml_folder.hpp"
#include "agent/job/runner/nccl_ras.hpp"
#include "agent/link/local_socket.hpp"
#include "agent/store/layout.hpp"
#include "common/async/thread.hpp"
#include "common/stacks/groups.hpp"

namespace clusterctl {

LocalRanks::LocalRanks(const SlotContext& slot, RankEnvironment place, std::string folder)
    : slot_(slot),
      place_(std::move(place)),
      folder_(std::move(folder)),
      shared_memory_({slot.temp_dirs.shared_memory}) {
  if (!slot.host.gpu_uuids.empty())
    ras_port_ = choose_ras_port(slot.host.variables, place_.variables);
  if (!slot.job.request.uses_mpi()) return;
  const JobHost& host = slot.job.hosts.at(slot.index);
  for (int local_rank = 0; local_rank < host.ranks; ++local_rank) {
    auto listener = claim_name(rank_socket_name(slot.job.run(), host.first_rank + local_rank));
    if (!listener) throw Error("another process holds the socket of one of the job's ranks");
    tasks_->spawn(serve_mpirun(local_rank, std::move(listener)));
  }
}

void LocalRanks::start(MeetingPoint meeting) {
  meeting_ = std::move(meeting);
  if (slot_.job.request.hang_timeout_ms > 0 && !slot_.job.request.runs_trainer())
    tasks_->spawn(watch_quiet_work());
  if (slot_.job.request.uses_mpi()) return;
  for (int local_rank = 0; local_rank < slot_.job.hosts[slot_.index].ranks; ++local_rank) {
    tasks_->spawn(run(local_rank, {}, nullptr));
  }
}

Task<> LocalRanks::serve_mpirun(int local_rank, std::unique_ptr<AsyncFd> listener) {
  const auto stub = co_await accept_own_user(*listener);
  listener.reset();
  auto request = co_await within(answer_limit, stub->expect<StartRank>());
  // Where two logins share a machine, mpirun may be quicker than the order to start.
  while (meeting_.port == 0) co_await sleep_for(5ms);
  co_await run(local_rank, std::move(request.variables), stub.get());
  // mpirun is not told of a failure: it would kill the other ranks, and hide which one was first.
  co_await stub->receive();
}

Task<> LocalRanks::run(int local_rank, Variables from_mpirun, MessageStream* stub) {
  if (signal_sent_ != 0) co_return;
  RunnerEvent outcome;
  ++unreported_;
  try {
    Rank& rank = ranks_.emplace_back(slot_.job.hosts[slot_.index].first_rank + local_rank,
                                     command_for(local_rank, std::move(from_mpirun)), slot_.start,
                                     folder_, shared_memory_.path());
    slot_.report({.event_type = EventType::rank_started});
    outcome = co_await await_end(rank);
    if (stub != nullptr && outcome.rank_end.ok()) stub->send(Done{});
  } catch (const Error& error) {
    outcome = {.event_type = EventType::host_failed, .cause = as_cause(error)};
  }
  slot_.report(std::move(outcome));
  --unreported_;
  rank_ended_.notify();
}

Task<RunnerEvent> LocalRanks::await_end(Rank& rank) {
  const ExitStatus status = co_await rank.wait();
  RunnerEvent report{.event_type = EventType::rank_ended};
  RankEnd& end = report.rank_end;
  end = {.rank = rank.number(), .exit_code = status.code, .asked = was_asked(status)};
  if (status.signal != 0) end.signal = signal_name(status.signal);
  ErrorTail words = co_await rank.error_tail();
  if (end.ok() || end.asked) co_return report;
  // The kill may also have hit a worker of the rank, or the program under a script.
  const bool may_be_oom = status.signal == SIGKILL || status.code == 128 + SIGKILL ||
                          contains(words.text, "Killed") || contains(words.text, "SIGKILL");
  if (const auto kill = may_be_oom ? oom_.recent_kill() : std::nullopt) {
    report.kernel = KernelEvent{rank.number(), *kill};
  }
  if (std::string reason = stated_failure(slot_.job.request, slot_.temp_dirs); !reason.empty()) {
    words.text = std::move(reason);
    words.is_error = true;
  }
  report.words = std::move(words);
  co_return report;
}

Command LocalRanks::command_for(int local_rank, Variables from_mpirun) const {
  // These were changed for Open MPI's own processes only.
  for (const char* name : {"PATH", "TMPDIR", "PWD"}) from_mpirun.erase(name);
  Variables variables = place_.variables;
  if (slot_.job.request.runs_trainer())
    variables["CLUSTERCTL_METRICS_FILE"] = metrics_path(folder_);
  if (slot_.job.request.uses_mpi()) {
    // A killed rank leaves its segment behind, so it goes where we clean up.
    variables.try_emplace("OMPI_MCA_btl_sm_backing_directory", shared_memory_.path());
    variables.try_emplace("OMPI_MCA_btl_vader_backing_directory", shared_memory_.path());
  }
  // The host's own come after mpirun's, which hands the first host's OMPI_* values to every rank.
  for (const Variables& more :
       {from_mpirun, rank_variables(slot_.job, slot_.index, local_rank, meeting_),
        slot_.host.variables, slot_.start.secrets}) {
    for (const auto& [name, value] : more) variables[name] = value;
  }
  if (!slot_.job.request.runs_trainer()) install_python_hook(shared_memory_.path(), variables);
  Strings arguments = slot_.job.command;
  arguments.at(0) = place_.program;
  for (std::string& argument : arguments)
    argument = with_job_folder(argument, variables[job_folder_variable]);
  if (!slot_.start.data_folder.empty()) {
    std::ranges::replace(arguments, slot_.job.request.trainer_options.at("--data"),
                         slot_.start.data_folder);
  }
  return {.arguments = std::move(arguments),
          .variables = std::move(variables),
          .folder = place_.folder,
          .cpus = slot_.host.ranks.at(local_rank).cpus};
}

// A rank that was already crashing when our signal came was not asked.
bool LocalRanks::was_asked(const ExitStatus& status) const {
  return signal_sent_ != 0 &&
         (status.signal == 0 || status.signal == SIGTERM || status.signal == signal_sent_);
}

ProgressStats LocalRanks::take_progress_stats() {
  oom_.tick();
  ProgressStats progress_stats;
  for (const Rank& rank : ranks_) rank.add_to(progress_stats);
  const int64_t shown = progress_stats.lines + progress_stats.quiet_work;
  is_quiet_ = std::exchange(shown_progress_, shown) == shown && progress_stats.touches == 0;
  progress_stats.quiet_work += signs_of_work_;
  return progress_stats;
}

Task<> LocalRanks::watch_quiet_work() {
  const auto sampler = std::make_shared<WorkSampler>();
  const std::function<bool()> sample = [sampler] { return sampler->sample(); };
  while (true) {
    co_await sleep_for(100ms);
    if (!is_quiet_) continue;
    const bool has_worked = co_await on_a_thread(sample);
    signs_of_work_ += has_worked ? 1 : 0;
  }
}

RankSetting LocalRanks::setting_of(int rank) const {
  const JobHost& host = slot_.job.hosts[slot_.index];
  const int local_rank = rank - host.first_rank;
  if (local_rank < 0 || local_rank >= host.ranks || meeting_.port == 0)
    throw Error(format_text("rank {} has not started", rank), "see clusterctl status");
  Command command = command_for(local_rank, {});
  return {std::move(command.variables.value()), std::move(command.folder)};
}

Task<std::map<int, std::vector<RankStack>>> LocalRanks::read_stacks_by_rank() {
  constexpr Duration reading_limit = 3s;
  std::map<int, std::optional<std::vector<RankStack>>> results;
  TaskGroup readers;
  for (const Rank& rank : ranks_) {
    if (!rank.is_running()) continue;
    const std::function<std::vector<RankStack>()> read =
        [process = rank.process(slot_.job.request.per_node)] { return read_rank_stacks(process); };
    readers.spawn(store_result(on_a_thread(read), results[rank.number()]));
  }
  co_await readers.join(after(reading_limit));
  std::map<int, std::vector<RankStack>> by_rank;
  for (auto& [rank, stacks] : results) {
    by_rank[rank] = stacks.value_or(std::vector<RankStack>{
        {.rank = rank,
         .problem = "its memory cannot be read in time, as when it is stuck in a driver"}});
  }
  co_return by_rank;
}

Task<HostStacks> LocalRanks::with_nccl_report(std::map<int, std::vector<RankStack>> by_rank) const {
  HostStacks stacks;
  for (auto& [rank, own] : by_rank) std::ranges::move(own, std::back_inserter(stacks.ranks));
  // Any host's report covers the whole job.
  if (ras_port_ != 0 && slot_.index == 0)
    stacks.nccl_report = co_await read_ras_problems(ras_port_);
  co_return stacks;
}

Task<HostStacks> LocalRanks::read_stacks() {
  auto by_rank = co_await read_stacks_by_rank();
  co_return co_await with_nccl_report(std::move(by_rank));
}

Task<> LocalRanks::await_all(Duration limit) {
  const Deadline deadline = after(limit);
  while (unreported_ > 0 && Clock::now() < deadline) co_await rank_ended_.wait(deadline);
}

Task<std::vector<LiveRank>> LocalRanks::outwait(Duration wait_limit, bool takes_stacks) {
  co_await await_all(wait_limit);
  std::vector<LiveRank> live_ranks;
  for (const Rank& rank : ranks_) {
    if (rank.is_running()) live_ranks.push_back(rank.as_live_rank());
  }
  if (!takes_stacks || live_ranks.empty()) co_return live_ranks;
  auto by_rank = co_await read_stacks_by_rank();
  for (LiveRank& one : live_ranks)
    std::ranges::transform(by_rank[one.rank], std::back_inserter(one.stacks), summarize);
  const HostStacks stacks = co_await with_nccl_report(std::move(by_rank));
  try {
    replace_file(stacks_path(folder_), Codec<HostStacks>::encode(stacks) + "\n");
  } catch (const Error& error) {
    if (TaskGroup::log_failure) TaskGroup::log_failure(error);
  }
  co_return live_ranks;
}

Task<> LocalRanks::end(pid_t launcher, Duration grace) {
  constexpr Duration kill_limit = 10s;
  signal_sent_ = SIGTERM;
  if (signal_descendants(SIGTERM, launcher) > 0) {
    signal_descendants(SIGCONT, launcher);
    kill_within(grace);
    bool gone = false;
    while (!gone && Clock::now() < kill_time_) {
      // Stubs that Open MPI's process has left behind would wait for us until the grace is over.
      if (unreported_ == 0 && launcher != 0 && ::kill(launcher, 0) != 0) tasks_.emplace();
      gone = co_await outlive_descendants(0, 200ms, launcher);
    }
    if (!gone) {
      signal_sent_ = SIGKILL;
      co_await outlive_descendants(SIGKILL, kill_limit, launcher);
    }
  }
  co_await await_all(2s);
}

}  // namespace clusterctl

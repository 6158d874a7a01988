#include "agent/supervisor/job_machine.hpp"

#include <algorithm>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// How the trainer exits when a peer, not itself, is at fault.
constexpr int peer_failure_code = 75;

Cause explain(const RankEnd& end) {
  if (end.signal.empty()) {
    return {.rank = end.rank,
            .exit_code = end.exit_code,
            .message = compose("rank {} exited with status {}{}", end.rank, end.exit_code,
                               end.error.empty() ? "" : ": " + end.error),
            .fix = end.fix};
  }
  return {.rank = end.rank,
          .signal = end.signal,
          .message = compose("rank {} was killed by {}", end.rank, end.signal),
          .fix = end.signal == "SIGKILL"
                     ? "unless someone killed it, the host ran out of memory: see dmesg there, "
                       "and lower --batch-size"
                     : ""};
}

}  // namespace

JobMachine::JobMachine(Job job) : job_(std::move(job)), keepers_(job_.hosts.size()) {}

void JobMachine::hear(const Report& report) {
  Keeper& keeper = keepers_.at(report.index);
  switch (report.news) {
    case News::heartbeat:
      return;
    case News::joined:
      keeper.phase = Phase::joined;
      if (is_ending()) orders_.push_back({report.index, {.action = Action::end_ranks}});
      break;
    case News::ready:
      keeper.phase = Phase::ready;
      break;
    case News::rank_started:
      ++keeper.ranks_started;
      ++ranks_started_;
      break;
    case News::rank_ended:
      on_rank_end(report.index, report.rank_end);
      break;
    case News::launcher_failed:
      fail(report.index, Blame::launcher_exit, report.cause);
      break;
    case News::launcher_killed:
      fail(report.index, Blame::launcher_signal, report.cause);
      break;
    case News::host_failed:
      fail(report.index, Blame::host, report.cause);
      break;
    case News::stop_asked:
      end_as(JobState::stopped, report.grace_ms);
      break;
    case News::ranks_gone:
      keeper.phase = Phase::gone;
      break;
  }
  advance();
}

void JobMachine::lose_keeper(int index, const std::string& why) {
  if (std::exchange(keepers_.at(index).phase, Phase::gone) == Phase::gone) return;
  fail(index, Blame::host,
       {.message = "the host was lost: " + why,
        .fix = "run clusterctl check to see whether it is down or cut off"});
  advance();
}

void JobMachine::stop(const StopJob& request) {
  const std::optional<Cause>& cause = request.cause;
  if (cause && !is_ending()) {
    blame_ = Blame::host;
    cause_ = *cause;
  }
  end_as(cause ? JobState::failed : JobState::stopped, request.grace_ms);
  advance();
}

void JobMachine::expire_joining() {
  for (int i = 0; i < std::ssize(keepers_); ++i) {
    if (keepers_[i].phase != Phase::absent) continue;
    fail(i, Blame::host,
         {.message = "its keeper was never started",
          .fix = "clusterctl was interrupted while it started the job; start it again"});
  }
  advance();
}

void JobMachine::expire_starting() {
  if (is_ending()) return;
  for (int i = 0; i < std::ssize(keepers_); ++i) {
    const bool late = launched_ ? keepers_[i].ranks_started < job_.hosts[i].ranks
                                : keepers_[i].phase != Phase::ready;
    if (!late) continue;
    fail(i, Blame::host,
         {.message = launched_ ? "mpirun did not start its ranks in time"
                               : "its keeper did not get ready in time"});
  }
  advance();
}

void JobMachine::expire_ending() {
  for (auto& keeper : keepers_) keeper.phase = Phase::gone;
  advance();
}

void JobMachine::on_rank_end(int index, const RankEnd& end) {
  if (end.asked) return;
  if (end.signal.empty() && end.exit_code == 0) {
    if (++ranks_succeeded_ == job_.ranks()) end_as(JobState::succeeded);
  } else if (!end.signal.empty() && end.signal != "SIGABRT") {  // Victims abort, too.
    fail(index, Blame::rank_signal, explain(end));
  } else {
    fail(index, end.exit_code == peer_failure_code ? Blame::victim : Blame::rank_exit,
         explain(end));
  }
}

void JobMachine::fail(int index, Blame blame, Cause cause) {
  if (blame < blame_) {
    blame_ = blame;
    cause_ = std::move(cause);
    cause_.host = job_.hosts.at(index).name;
  }
  end_as(JobState::failed);
}

void JobMachine::end_as(JobState outcome, int64_t grace_ms) {
  if (is_ending()) return;
  outcome_ = outcome;
  grace_ms_ = grace_ms;
  orders_.push_back({every_keeper, {.action = Action::end_ranks, .grace_ms = grace_ms}});
}

void JobMachine::advance() {
  if (has_ended(status_.state)) return;
  const auto all_keepers = [this](Phase one, Phase other) {
    return std::ranges::all_of(keepers_, [=](const Keeper& keeper) {
      return keeper.phase == one || keeper.phase == other;
    });
  };
  const JobState before = status_.state;
  if (is_ending()) {
    if (all_keepers(Phase::gone, Phase::absent)) status_.state = *outcome_;
    if (status_.state == JobState::failed) status_.cause = cause_;
  } else if (ranks_started_ == job_.ranks()) {
    status_.state = JobState::running;
  } else if (!launched_ && all_keepers(Phase::ready, Phase::ready)) {
    launched_ = true;
    orders_.push_back({0, {.action = Action::start_mpirun}});
  }
  if (status_.state != before) {
    orders_.push_back({every_keeper, {.action = Action::record_status, .status = status_}});
  }
}

}  // namespace clusterctl

#include "agent/supervisor/job_machine.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

// After an error, the other ranks get this long to show whether they meet the same one. After a
// victim's end, it is the culprit's time to finish dying.
constexpr int64_t patience_ms = 2500;

}  // namespace

JobMachine::JobMachine(const Job& job)
    : ranks_to_start_(job.ranks()), ranks_to_succeed_(job.ranks()), inquiry_(job) {
  for (const JobHost& host : job.hosts) keepers_.push_back({.ranks_to_start = host.ranks});
}

void JobMachine::hear(const Report& report) {
  Keeper& keeper = keepers_.at(report.index);
  switch (report.news) {
    case News::heartbeat:
    case News::fit:
    case News::unfit:
    case News::stop_asked:
      return;
    case News::joined:
      keeper.phase = Phase::joined;
      if (is_ending()) orders_.push_back({report.index, {.action = Action::end_ranks}});
      break;
    case News::ready:
      keeper.phase = Phase::ready;
      if (report.index == 0) port_ = report.port;
      break;
    case News::rank_started:
      --keeper.ranks_to_start;
      --ranks_to_start_;
      break;
    case News::rank_ended:
      on_rank_end(report);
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
    case News::ranks_gone:
      keeper.phase = Phase::gone;
      inquiry_.add_aftermath(report);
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
  if (request.cause && !is_ending()) inquiry_.add(0, Blame::host, *request.cause);
  end_as(request.cause ? JobState::failed : JobState::stopped, {.grace_ms = request.grace_ms});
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
    const bool late =
        launched_ ? keepers_[i].ranks_to_start > 0 : keepers_[i].phase != Phase::ready;
    if (!late) continue;
    fail(i, Blame::host,
         {.message = launched_ ? "its ranks were not started in time"
                               : "its keeper did not get ready in time"});
  }
  advance();
}

void JobMachine::expire_progress() {
  if (is_ending()) return;
  inquiry_.add_hang();
  end_as(JobState::failed);
}

void JobMachine::expire_ending() {
  for (auto& keeper : keepers_) keeper.phase = Phase::gone;
  advance();
}

void JobMachine::on_rank_end(const Report& report) {
  if (report.rank_end.asked) return;
  const Blame blame = inquiry_.add_rank_end(report);
  if (blame != Blame::none) {
    end_as(JobState::failed, {.patience_ms = blame == Blame::rank_signal ? 0 : patience_ms});
  } else if (--ranks_to_succeed_ == 0) {
    end_as(JobState::succeeded);
  }
}

void JobMachine::fail(int index, Blame blame, Cause cause) {
  inquiry_.add(index, blame, std::move(cause));
  end_as(JobState::failed);
}

void JobMachine::end_as(JobState outcome, Order order) {
  if (is_ending()) return;
  outcome_ = order.status.state = outcome;
  grace_ms_ = order.grace_ms;
  order.action = Action::end_ranks;
  orders_.push_back({every_keeper, std::move(order)});
}

void JobMachine::advance() {
  if (has_ended(state_)) return;
  const auto all_keepers = [this](Phase one, Phase other) {
    return std::ranges::all_of(keepers_, [=](const Keeper& keeper) {
      return keeper.phase == one || keeper.phase == other;
    });
  };
  if (is_ending()) {
    if (all_keepers(Phase::gone, Phase::absent)) state_ = *outcome_;
  } else if (ranks_to_start_ == 0) {
    state_ = JobState::running;
  } else if (!launched_ && all_keepers(Phase::ready, Phase::ready)) {
    launched_ = true;
    orders_.push_back({every_keeper, {.action = Action::start_ranks, .port = port_}});
  }
}

}  // namespace clusterctl

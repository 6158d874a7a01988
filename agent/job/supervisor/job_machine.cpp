#include "agent/job/supervisor/job_machine.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

// After an error, the other ranks get this long to show whether they meet the same one. After a
// victim's end, it is the culprit's time to finish dying.
constexpr int64_t wait_limit_ms = 2500;

}  // namespace

JobMachine::JobMachine(const Job& job)
    : ranks_to_start_(job.ranks()),
      ranks_to_succeed_(job.ranks()),
      awaits_files_(job.has_generations),
      analyzer_(job) {
  for (const JobHost& host : job.hosts) runners_.push_back({.ranks_to_start = host.ranks});
}

void JobMachine::receive(const RunnerEvent& report) {
  Runner& runner = runners_.at(report.index);
  switch (report.event_type) {
    case EventType::heartbeat:
    case EventType::healthy:
    case EventType::unhealthy:
    case EventType::stop_asked:
    case EventType::start_daemon:
    case EventType::ask_lease:
    case EventType::idle:
    case EventType::lease_lost:
    case EventType::away:
    case EventType::left:
      return;
    case EventType::joined:
      if (runner.phase != Phase::absent) return;
      runner.phase = Phase::joined;
      if (is_ending()) commands_.push_back({report.index, {.type = CommandType::end_ranks}});
      break;
    case EventType::ready:
      runner.phase = Phase::ready;
      if (report.index == 0) port_ = report.port;
      break;
    case EventType::rank_started:
      --runner.ranks_to_start;
      --ranks_to_start_;
      break;
    case EventType::rank_ended:
      on_rank_end(report);
      break;
    case EventType::launcher_failed:
      fail(report.index, FailureClass::launcher_exit, report.cause);
      break;
    case EventType::launcher_killed:
      fail(report.index, FailureClass::launcher_signal, report.cause);
      break;
    case EventType::host_failed:
      analyzer_.add(report.index, FailureClass::host, report.cause);
      end_as(JobState::failed, {.grace_ms = report.grace_ms});
      break;
    case EventType::ranks_gone:
      runner.phase = Phase::gone;
      analyzer_.add_diagnostics(report);
      break;
  }
  advance();
}

void JobMachine::lose_runner(int index, const std::string& why) {
  if (std::exchange(runners_.at(index).phase, Phase::gone) == Phase::gone) return;
  fail(index, FailureClass::host, lost_host_cause("", why));
  advance();
}

void JobMachine::files_are_ready() {
  awaits_files_ = false;
  advance();
}

void JobMachine::stop(const StopJob& request) {
  if (request.cause) analyzer_.add(0, FailureClass::host, *request.cause);
  // A second `stop` may have a shorter grace period than the first.
  if (is_ending() && !has_ended(state_) && request.grace_ms < grace_ms_) {
    commands_.push_back(
        {every_runner, {.type = CommandType::end_ranks, .grace_ms = request.grace_ms}});
  }
  end_as(request.cause ? JobState::failed : JobState::stopped, {.grace_ms = request.grace_ms});
  advance();
}

void JobMachine::expire_joining() {
  for (int i = 0; i < std::ssize(runners_); ++i) {
    if (runners_[i].phase != Phase::absent) continue;
    fail(i, FailureClass::host,
         {.message = "it cannot be reached from the job's first host",
          .fix = "look for a firewall between them, and start the job again"});
  }
  advance();
}

void JobMachine::expire_starting() {
  if (is_ending()) return;
  for (int i = 0; i < std::ssize(runners_); ++i) {
    const bool late =
        launched_ ? runners_[i].ranks_to_start > 0 : runners_[i].phase != Phase::ready;
    if (!late) continue;
    fail(i, FailureClass::host,
         {.message = launched_ ? "its ranks were not started in time"
                               : "its runner did not get ready in time"});
  }
  advance();
}

void JobMachine::expire_progress() {
  if (is_ending()) return;
  analyzer_.add_hang();
  end_as(JobState::failed, {.takes_stacks = true});
}

void JobMachine::expire_ending() {
  for (auto& runner : runners_) runner.phase = Phase::gone;
  advance();
}

void JobMachine::on_rank_end(const RunnerEvent& report) {
  if (report.rank_end.asked) return;
  const FailureClass failure_class = analyzer_.add_rank_end(report);
  if (failure_class != FailureClass::none) {
    end_as(JobState::failed,
           {.wait_limit_ms = failure_class == FailureClass::rank_signal ? 0 : wait_limit_ms,
            .takes_stacks = failure_class == FailureClass::victim});
  } else if (--ranks_to_succeed_ == 0) {
    end_as(JobState::succeeded);
  }
}

void JobMachine::fail(int index, FailureClass failure_class, Cause cause) {
  analyzer_.add(index, failure_class, std::move(cause));
  end_as(JobState::failed);
}

void JobMachine::end_as(JobState outcome, RunnerCommand command) {
  if (is_ending()) return;
  outcome_ = command.status.state = outcome;
  grace_ms_ = command.grace_ms;
  command.type = CommandType::end_ranks;
  commands_.push_back({every_runner, std::move(command)});
}

void JobMachine::advance() {
  if (has_ended(state_)) return;
  const auto all_runners = [this](Phase one, Phase other) {
    return std::ranges::all_of(runners_, [=](const Runner& runner) {
      return runner.phase == one || runner.phase == other;
    });
  };
  if (is_ending()) {
    if (all_runners(Phase::gone, Phase::absent)) state_ = *outcome_;
  } else if (ranks_to_start_ == 0) {
    state_ = JobState::running;
  } else if (!launched_ && !awaits_files_ && all_runners(Phase::ready, Phase::ready)) {
    launched_ = true;
    commands_.push_back({every_runner, {.type = CommandType::start_ranks, .port = port_}});
  }
}

}  // namespace clusterctl

// What a supervisor does between attempts, and when it takes over from another.
#include "agent/job/supervisor/supervisor.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration recheck_limit = 35s;
constexpr size_t max_restart_records = 100;
// One is usual. Each further one means that the member that was named could not be elected.
constexpr int max_handovers = 4;

}  // namespace

Task<> Supervisor::take_over() {
  failure_time_ = Clock::now() - Duration(start_.silent_ms);
  // Until each has joined or can hold no lease, its ranks or the last supervisor may be at work.
  std::vector<int> awaited = membership_.assigned();
  awaited.push_back(*start_.predecessor);
  const auto is_due = [this](int member) { return !last_heard_.contains(member); };
  const Deadline deadline = after(recheck_limit + Duration(start_.voters.lease_ms));
  if (state_.phase == SupervisorPhase::attempt) {
    JobStatus shown = status();
    shown.state = JobState::restarting;
    write_record(shown);
  } else if (state_.phase == SupervisorPhase::recovery) {
    write_record(status());
  }
  while (std::ranges::any_of(awaited, is_due) && Clock::now() < deadline)
    co_await changed_.wait(deadline);
  co_await files_.find_newest();
  if (state_.phase != SupervisorPhase::attempt) co_return;

  end_.time = *failure_time_;
  for (int slot = 0; slot < std::ssize(job().hosts); ++slot) end_.kills.emplace(slot, Clock::now());
  const bool is_stopped = state_.stop && !state_.stop->cause;
  const Diagnosis diagnosis{
      .cause = state_.stop.value_or(StopJob()).cause.value_or(cause_of_takeover())};
  co_await conclude_attempt(is_stopped ? JobState::stopped : JobState::failed, diagnosis);
}

Cause Supervisor::cause_of_takeover() const {
  const int first = membership_.assigned().front();
  if (membership_.is_absent(first))
    return lost_host_cause(name_of(first), membership_.why_absent(first));
  if (start_.silent_ms >= start_.voters.lease_ms / 2) {
    return {.host = name_of(first),
            .message = format_text("it was frozen, or cut off from the other hosts, for {} s",
                                   start_.silent_ms / 1000),
            .fix = "look for a fault in the network, or raise --host-timeout"};
  }
  return {.host = name_of(first),
          .message = "the job's supervisor was killed, or was frozen",
          .fix = "find out what sent the signal; clusterctl fetch brings the supervisor's log"};
}

// Begins the next attempt, or leaves in the status why not.
Task<Supervisor::Next> Supervisor::recover() {
  co_await recheck_hosts();
  const std::optional<Assignment> moved = co_await plan_without_suspect();
  if (state_.stop) {
    const std::optional<Cause> cause = state_.stop->cause;
    status() = {.state = cause ? JobState::failed : JobState::stopped,
                .cause = cause,
                .times = status().times};
    co_return Next::end;
  }
  Assignment next;
  try {
    next = moved ? *moved : membership_.plan();
    require_files_for(next);
  } catch (const Error& error) {
    status().gave_up = error.what();
    status().state = JobState::failed;
    co_return Next::end;
  }
  const int first = next.members.front();
  if (first == start_.member) {
    co_await begin_next_attempt(std::move(next));
    co_return Next::attempt;
  }
  const bool has_handed_over = co_await hand_over_to(first);
  if (has_handed_over) co_return Next::handover;
  status().gave_up = format_text("{} could not take over as the job's supervisor", name_of(first));
  status().state = JobState::failed;
  co_return Next::end;
}

Task<> Supervisor::recheck_hosts() {
  membership_.mark_all_unknown();
  links_.send_to_all({.type = CommandType::recheck});
  is_rechecking_ = true;
  const Deadline deadline = after(recheck_limit);
  const Duration outage_limit(job().request.outage_limit_ms());
  for (bool has_said = false; !state_.stop; co_await changed_.wait(after(250ms))) {
    if (Clock::now() >= deadline) membership_.expire_unknown();
    if (!membership_.is_settled()) continue;
    if (membership_.can_go_on() || !membership_.could_go_on()) break;
    // No restart can help until a host that is away comes back.
    Strings awaited;
    for (int member = 0; member < std::ssize(start_.members()); ++member) {
      const Deadline heard = std::min(last_heard_[member], deadline);
      if (membership_.is_away(member) && Clock::now() < heard + outage_limit)
        awaited.push_back(name_of(member));
    }
    if (awaited.empty()) break;
    if (!std::exchange(has_said, true)) {
      note(format_text("no spare is left, so the job waits up to {} s for {} to come back",
                       in_seconds(outage_limit), join_some(awaited, ", ", 4)));
    }
  }
  is_rechecking_ = false;
}

// It may be healthy, so the job neither shrinks nor ends for it, and keeps it as a spare.
Task<std::optional<Assignment>> Supervisor::plan_without_suspect() {
  for (const Deadline deadline = after(recheck_limit);
       state_.suspect && !state_.stop && Clock::now() < deadline;
       co_await changed_.wait(after(250ms))) {
    Membership without = membership_;
    without.mark_unhealthy(*state_.suspect, "it alone has repeated an error");
    if (!without.is_settled()) continue;
    try {
      Assignment next = without.plan();
      require_files_for(next);
      if (next.hosts.size() == job().hosts.size()) co_return next;
      break;
    } catch (const Error&) {
      break;
    }
  }
  co_return std::nullopt;
}

void Supervisor::require_files_for(const Assignment& next) const {
  if (files_.has_uncopied_work() && next.members != membership_.assigned()) {
    throw Error("a spare would lack the job's newest files, which were not copied: " +
                files_.problem());
  }
  const auto stays = [&](int member) { return std::ranges::count(next.members, member) > 0; };
  if (state_.job.request.runs_trainer() ? std::ranges::none_of(state_.checkpoint_holders, stays)
                                        : files_.is_newest_unknown()) {
    throw Error(
        "every host that has the job's newest checkpoint is gone; bring one back, and run "
        "clusterctl resume");
  }
}

Task<> Supervisor::begin_next_attempt(Assignment next) {
  Cause cause = status().cause.value_or(Cause());
  cause.traceback.clear();  // Every later record repeats the restart records.
  cause.stacks.clear();
  std::vector<RestartRecord>& history = job().restart_history;
  history.push_back({job().attempt, std::move(cause), next.spares});
  if (history.size() > max_restart_records) history.erase(history.begin());
  if (status().times) job().earlier_attempts.push_back(*status().times);
  const int earlier_ranks = job().ranks();
  Strings& past = job().past_hosts;
  for (const JobHost& host : std::exchange(job().hosts, next.hosts)) past.push_back(host.name);
  std::erase_if(past, [&](const std::string& name) {
    return std::ranges::count(next.hosts, name, &JobHost::name) > 0;
  });
  ++job().attempt;
  if (job().request.runs_trainer()) {
    // It has done its work, and would now delete the checkpoints that we restart from.
    if (state_.has_taken_a_step) std::erase(job().command, "--clear-log");
    replace_value(job().command, "--world-size", std::to_string(job().ranks()));
  }
  for (const int member : membership_.assigned()) {
    if (membership_.is_unhealthy(member)) replaced_.push_back(member);
  }
  membership_.adopt(std::move(next));
  ++state_.restarts;
  state_.handovers = 0;
  state_.suspect.reset();
  state_.phase = SupervisorPhase::attempt;
  status() = {.state = JobState::restarting};
  clean_exits_ = 0;
  has_run_ = has_stepped_ = false;
  failure_time_.reset();
  cut_off_.clear();
  machine_ = JobMachine(job());
  watch_ = ProgressWatch(job());

  share(/*opens_attempt=*/true);
  co_await links_.await_quorum();
  open_record();
  links_.send_to_all(
      {.type = CommandType::begin_attempt, .job = job(), .members = membership_.assigned()});
  for (int slot = 0; slot < std::ssize(job().hosts); ++slot) {
    const int member = membership_.assigned()[slot];
    machine_.receive({.event_type = EventType::joined, .index = slot});
    if (!membership_.is_absent(member)) continue;
    if (membership_.is_away(member)) cut_off_.insert(member);
    machine_.lose_runner(slot, membership_.why_absent(member));
  }
  if (job().ranks() < earlier_ranks) {
    note(format_text("no spare is left, so the job goes on with {} of its {} ranks", job().ranks(),
                     earlier_ranks));
  }
}

// The shim resigns in that member's favour once this process has ended.
Task<bool> Supervisor::hand_over_to(int member) {
  if (++state_.handovers > max_handovers) co_return false;
  successor_ = member;
  uploading_.reset();
  share();
  co_await links_.await_quorum();
  co_return true;
}

}  // namespace clusterctl

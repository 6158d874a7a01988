#include "agent/job/supervisor/file_coordinator.hpp"

#include <algorithm>

#include "agent/link/messages.hpp"

namespace clusterctl {
namespace {

// Copying may begin before the save is known to be over, since the copies serve anyway.
constexpr Duration min_calm = 30ms;

Duration since(Deadline time) {
  return std::chrono::duration_cast<Duration>(Clock::now() - time);
}

}  // namespace

FileCoordinator::FileCoordinator(const StartSupervisor& start, Listener listener)
    : start_(start), listener_(std::move(listener)), links_(start), replicator_(links_) {
  for (int member = 0; member < std::ssize(start.members()); ++member) {
    const auto earlier = start.files.earlier_places.find(start.members()[member].name);
    if (earlier != start.files.earlier_places.end()) earlier_places_[member] = earlier->second;
  }
}

void FileCoordinator::describe_in(JobStatus& status) const {
  status.files_are_shared = is_shared();
  status.files_problem = problem_;
}

void FileCoordinator::set_problem(std::string problem) {
  // Its words hold the free space, which is never the same twice.
  const bool has_changed = problem.empty() != problem_.empty();
  problem_ = std::move(problem);
  if (!has_changed) return;
  if (!problem_.empty())
    listener_.on_note("the job's newest files have no second copy: " + problem_);
  listener_.on_status();
}

std::string FileCoordinator::describe(const Error& error) const {
  const auto* of_member = dynamic_cast<const MemberError*>(&error);
  return format_text("{}{}{}{}",
                     of_member != nullptr ? links_.name_of(of_member->member) + ": " : "",
                     error.what(), error.fix().empty() ? "" : "; ", error.fix());
}

Judgement FileCoordinator::judge(const FileChanges& changes, const Generation& next) const {
  // The trainer names a checkpoint only once it is whole.
  if (job_.request.runs_trainer()) return {};
  return judge_save(replicator_.newest().files, changes, next.files, job_.hosts);
}

Task<Duration> FileCoordinator::try_to_copy() {
  const Duration per_host(job_.hosts.size());
  const Duration idle_pause = 200ms + 2 * per_host;
  const WriteActivity before = co_await replicator_.ask_activity();
  if (!before.has_changes && (!before.has_new_logs || Clock::now() < logs_due_))
    co_return idle_pause;
  const Duration pause = before.calm_ms < 2000 ? min_calm + per_host : idle_pause;
  const bool is_restless = Duration(before.steady_ms) >= max_unrest;
  if (before.is_writing || (Duration(before.calm_ms) < min_calm && !is_restless)) co_return pause;

  const Deadline start = Clock::now();
  const bool is_fresh = !candidate_ || candidate_->events != before.events;
  if (is_fresh) {
    candidate_.reset();
    std::optional<FileChanges> changes = co_await replicator_.capture(replicator_.holders());
    if (!changes) co_return pause;
    Generation next = replicator_.next_generation(*changes, job_.attempt);
    Judgement judgement = judge(*changes, next);
    candidate_ = {before.events, std::move(next), std::move(judgement)};
  }
  // If no host has changed since before the first began to copy, there was a moment when all were
  // so.
  WriteActivity now = before;
  if (is_fresh) now = co_await replicator_.ask_activity();
  if (is_stopping_ || (now.events != before.events && !is_restless)) co_return pause;
  if (now.events != before.events) now = before;

  const bool is_over = is_save_over(candidate_->judgement, now, since(listener_.last_progress()));
  if (!candidate_->problem && (is_over || candidate_->judgement.save < Save::partial)) {
    candidate_->problem = co_await replicator_.stage(candidate_->generation, false);
  }
  if (!is_over) co_return pause;

  Candidate taken = *std::exchange(candidate_, std::nullopt);
  const Deadline staged = Clock::now();
  co_await replicator_.commit(std::move(taken.generation), replicator_.holders());
  has_uncopied_work_ = false;
  if (before.has_changes) last_save_ = start - Duration(before.calm_ms);
  set_problem(*taken.problem);
  // A log is copied whole each time, and a manifest written whole.
  logs_due_ = after(std::max<Duration>(10s, before.has_changes ? 0ms : 100 * since(start)));
  co_return std::clamp<Duration>(4 * since(staged), idle_pause, 10s);
}

Task<> FileCoordinator::keep_copying() {
  for (Deadline last_success = Clock::now(); !is_stopping_;) {
    Duration pause = 2s;
    bool is_refused = false;
    try {
      pause = co_await try_to_copy();
      last_success = Clock::now();
    } catch (const Error& error) {
      candidate_.reset();
      const auto* of_member = dynamic_cast<const MemberError*>(&error);
      is_refused = of_member == nullptr || of_member->is_refusal;
      // A host that does not answer is usually about to be given up.
      if (is_refused || since(last_success) > 2 * answer_limit) {
        has_uncopied_work_ = true;
        set_problem(describe(error));
      }
    }
    try {
      // Half a generation must not take the room that the job needs.
      if (is_refused) co_await replicator_.release_older();
    } catch (const Error&) {
      pause = 10s;
    }
    if (!is_stopping_) co_await stopping_.wait(after(pause));
  }
}

void FileCoordinator::stop_copying() {
  is_stopping_ = true;
  stopping_.notify();
}

Task<> FileCoordinator::take_last_generation(AttemptEnd end) {
  const Holders holders = replicator_.holders();
  std::optional<FileChanges> changes = co_await replicator_.capture(holders);
  if (!changes) throw Error("something is still writing the job's files");
  Generation next = replicator_.next_generation(*changes, job_.attempt);
  const FileVersions& previous = replicator_.newest().files;
  std::string interruption;
  if (!job_.request.runs_trainer()) {
    interruption = find_interruption(judge(*changes, next), previous, *changes, end);
  }
  if (!interruption.empty()) {
    if (!keep_what_is_whole(*changes, previous, end)) {
      listener_.on_note("the job's last save is unfinished, so a restart will not use it: " +
                        interruption);
      // What was saved before it may be in no generation, and must not be set aside unasked.
      if (has_uncopied_work_) throw Error(problem_);
      co_await replicator_.release_older();
      co_return;
    }
    next = replicator_.next_generation(*changes, job_.attempt);
  }
  next.info.is_final = true;
  for (const FileChange& change : *changes) {
    if (change.is_part_of_save()) last_save_ = std::max(last_save_, change.last);
  }
  if (next.info.number > 0) {
    std::string problem = co_await replicator_.stage(next, end.has_lost_host);
    co_await replicator_.commit(std::move(next), holders);
    set_problem(std::move(problem));
  }
  has_uncopied_work_ = false;
  const SetClosed marker{true};
  co_await replicator_.tell_all(marker);
}

Task<> FileCoordinator::conclude(AttemptEnd end) {
  stop_copying();
  co_await copying_.join();
  candidate_.reset();
  if (!is_prepared_ || is_newest_unknown_) co_return;
  co_await close_attempt(std::move(end));
  is_prepared_ = false;
}

Task<> FileCoordinator::close_attempt(AttemptEnd end) {
  // A host that does not answer now is as good as lost, and the rest try again without it.
  std::optional<std::string> problem;
  while (!problem) {
    Holders holders = replicator_.holders();
    std::erase_if(holders, [&](const Holder& holder) {
      if (links_.has(holder.member)) return false;
      end.has_lost_host = true;
      end.has_succeeded = false;
      end.has_lost_changes |= replicator_.with_changes().contains(holder.member);
      return true;
    });
    if (holders.empty()) co_return;
    replicator_.set_holders(std::move(holders));
    try {
      co_await take_last_generation(end);
      co_return;
    } catch (const MemberError& error) {
      if (error.is_refusal) {
        problem = describe(error);
      } else {
        links_.drop(error.member);
      }
    } catch (const Error& error) {
      problem = describe(error);
    }
  }
  has_uncopied_work_ = true;
  set_problem(std::move(*problem));
  try {
    // The folders themselves are all there is, so the next attempt must take them as they are.
    const SetClosed marker{true};
    co_await replicator_.tell_all(marker);
    co_await replicator_.release_older();
  } catch (const Error&) {
    co_return;  // The job's status tells `resume` the same.
  }
}

}  // namespace clusterctl

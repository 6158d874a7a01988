#include "common/async/group.hpp"

#include <csignal>

namespace clusterctl {
namespace {

Task<> mark_end(Task<> work, bool& has_ended) {
  co_await work;
  has_ended = true;
}

Task<> run_then_notify(Task<> task, std::optional<std::exception_ptr>& outcome, Event& ended) {
  std::exception_ptr error;
  try {
    co_await task;
  } catch (...) {
    error = std::current_exception();
  }
  if (!outcome) outcome = error;
  ended.notify();
}

}  // namespace

void TaskGroup::spawn(Task<> task) {
  if (tasks_.size() > 2 * running_) tasks_.remove_if([](const Task<>& old) { return old.done(); });
  ++running_;
  tasks_.push_back(watch(std::move(task)));
  tasks_.back().start();
}

Task<> TaskGroup::watch(Task<> task) {
  std::exception_ptr failure;
  try {
    // A parameter would live as long as this frame does; a local frees its sockets at once.
    Task<> owned = std::move(task);
    co_await owned;
  } catch (...) {
    failure = std::current_exception();
  }
  if (!error_) error_ = failure;
  if (failure && !is_awaited_) report(failure);
  --running_;
  changed_.notify();
}

void TaskGroup::report(const std::exception_ptr& failure) const {
  const auto pass_on = [](const Error& error, Failure kind) {
    if (kind != Failure::expected && log_failure) log_failure(error);
    if (kind == Failure::fatal && end_process) end_process(error);
  };
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    pass_on(error, failure_);
  } catch (const std::exception& error) {
    pass_on(Error(std::string("internal error: ") + error.what()), Failure::fatal);
  }
}

Task<bool> TaskGroup::join(Deadline deadline) {
  is_awaited_ = true;
  while (!idle() && !error_ && Clock::now() < deadline) co_await changed_.wait(deadline);
  is_awaited_ = false;
  rethrow_failure();
  co_return idle();
}

Task<> await_fatal_failure() {
  Event failed;
  const FatalFailureHandler handler([&failed](const Error&) { failed.notify(); });
  co_await failed.wait();
}

Task<> within(Duration limit, Task<> task) {
  const Deadline deadline = after(limit);
  TaskGroup group(TaskGroup::Failure::expected);  // The join below hears of it.
  group.spawn(std::move(task));
  const bool in_time = co_await group.join(deadline);
  if (!in_time) throw Timeout();
}

Task<> race(Task<> first, Task<> second) {
  std::optional<std::exception_ptr> outcome;
  Event ended;
  TaskGroup group;
  group.spawn(run_then_notify(std::move(first), outcome, ended));
  group.spawn(run_then_notify(std::move(second), outcome, ended));
  while (!outcome) co_await ended.wait();
  if (*outcome) std::rethrow_exception(*outcome);
}

Task<bool> ends_before(Task<> rival, Task<> work) {
  bool has_ended = false;
  co_await race(std::move(rival), mark_end(std::move(work), has_ended));
  co_return has_ended;
}

Task<> interrupted() {
  Event pressed;
  const SignalHandler handler({SIGINT}, [&pressed] { pressed.notify(); });
  co_await pressed.wait();
}

Task<> told_to_end() {
  Event heard;
  const SignalHandler handler({SIGINT, SIGTERM, SIGHUP}, [&heard] { heard.notify(); });
  co_await heard.wait();
}

void Semaphore::GiveBack::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->freed_.notify();
}

Task<Semaphore::Permit> Semaphore::acquire() {
  while (free_ == 0) co_await freed_.wait();
  --free_;
  co_return Permit(this);
}

}  // namespace clusterctl

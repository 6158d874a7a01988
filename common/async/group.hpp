// Running tasks side by side, and bounding them in time and number.
#pragma once

#include <functional>
#include <list>

#include "common/async/loop.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

// Owns running tasks, and cancels those that remain when it is destroyed. As a class member,
// declare it after everything that its tasks use.
class TaskGroup {
public:
  using OnFailure = std::function<void(const Error&)>;

  // What becomes of an Error that no `join` is waiting for. Any other exception is a bug, and
  // fatal.
  enum class Failure {
    logged,
    fatal,     // The process cannot do without these tasks.
    expected,  // Each task serves a connection, which the other end may break.
  };

  TaskGroup() = default;
  explicit TaskGroup(Failure failure) : failure_(failure) {}

  // A job's processes set these. Elsewhere a failure waits for `join` or `rethrow_failure`.
  static inline OnFailure log_failure;
  static inline OnFailure end_process;

  void spawn(Task<> task);
  bool idle() const { return running_ == 0; }
  // Waits for all tasks, or rethrows as soon as one has thrown. False at the deadline.
  Task<bool> join(Deadline deadline = Deadline::max());
  void rethrow_failure() const {
    if (error_) std::rethrow_exception(error_);
  }

private:
  Task<> watch(Task<> task);
  void report(const std::exception_ptr& failure) const;

  Failure failure_ = Failure::logged;
  bool is_awaited_ = false;

  size_t running_ = 0;
  std::exception_ptr error_;
  Event changed_;
  std::list<Task<>> tasks_;
};

// Sets `TaskGroup::end_process` for as long as it lives.
class FatalFailureHandler {
public:
  explicit FatalFailureHandler(TaskGroup::OnFailure handler) {
    TaskGroup::end_process = std::move(handler);
  }
  FatalFailureHandler(const FatalFailureHandler&) = delete;
  FatalFailureHandler& operator=(const FatalFailureHandler&) = delete;
  ~FatalFailureHandler() { TaskGroup::end_process = nullptr; }
};

// Ends when a task of a `fatal` group fails. The process's log has the cause.
Task<> await_fatal_failure();

class Timeout : public Error {
public:
  Timeout() : Error("timed out") {}
};

template <class T>
Task<> store_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await task);
}

// Cancels the task and throws Timeout if it has not ended in time.
Task<> within(Duration limit, Task<> task);

template <class T>
Task<T> within(Duration limit, Task<T> task) {
  std::optional<T> result;
  co_await within(limit, store_result(std::move(task), result));
  co_return std::move(*result);
}

// Ends with the first of the two to end, and cancels the other.
Task<> race(Task<> first, Task<> second);

// The same, and says whether `work` was the first.
Task<bool> ends_before(Task<> rival, Task<> work);

// Ends when the user presses Ctrl-C.
Task<> interrupted();
// The same, or at `kill` or the loss of the terminal: for work that must tidy up first.
Task<> told_to_end();

class Semaphore {
public:
  struct GiveBack {
    void operator()(Semaphore* semaphore) const;
  };
  using Permit = std::unique_ptr<Semaphore, GiveBack>;

  explicit Semaphore(int permits) : free_(permits) {}
  Task<Permit> acquire();

private:
  int free_;
  Event freed_;
};

}  // namespace clusterctl

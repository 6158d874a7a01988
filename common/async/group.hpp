// Running tasks side by side, and bounding them in time and number.
#pragma once

#include <list>

#include "common/async/loop.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

// Owns running tasks, and cancels those that remain when it is destroyed. As a class member,
// declare it after everything that its tasks use.
class TaskGroup {
public:
  void spawn(Task<> task);
  bool idle() const { return running_ == 0; }
  // Waits for all tasks, or rethrows as soon as one has thrown. False at the deadline.
  Task<bool> join(Deadline deadline = Deadline::max());

private:
  Task<> watch(Task<> task);

  size_t running_ = 0;
  std::exception_ptr error_;
  Event changed_;
  std::list<Task<>> tasks_;
};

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

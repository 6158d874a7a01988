// The one event loop of a process. Asio drives it, and stays inside loop.cpp.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

#include "common/async/task.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Duration = std::chrono::milliseconds;

inline Deadline after(Duration duration) {
  return Clock::now() + duration;
}
inline double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

struct Waiter;

// What a coroutine awaits to give way to the loop.
class [[nodiscard]] Wait : public std::suspend_always {
public:
  explicit Wait(std::shared_ptr<Waiter> waiter) : waiter_(std::move(waiter)) {}
  Wait(Wait&&) noexcept = default;
  ~Wait();

  void await_suspend(std::coroutine_handle<> coroutine);

private:
  std::shared_ptr<Waiter> waiter_;
};

Wait sleep_for(Duration duration);
// Lets everything else that is ready run first.
Wait yield();

// A condition variable: a notice wakes only those who already wait, so wait in a loop.
class Event {
public:
  Wait wait(Deadline deadline = Deadline::max());
  void notify();

private:
  std::vector<std::weak_ptr<Waiter>> waiters_;
};

// A non-blocking descriptor that the loop watches.
class AsyncFd {
public:
  explicit AsyncFd(Fd fd);
  ~AsyncFd();

  int fd() const;
  Wait readable();
  Wait writable();

private:
  struct State;
  std::unique_ptr<State> state_;
};

// Calls `handler` from the loop for each of these signals, for as long as this object lives. Under
// nohup, SIGHUP stays ignored.
class SignalHandler {
public:
  SignalHandler(std::initializer_list<int> signals, std::function<void()> handler);
  ~SignalHandler();

private:
  struct State;
  std::shared_ptr<State> state_;
};

// Runs a call that blocks on a thread of its own. Cancelling abandons the thread, so `work` must
// own all that it touches.
Task<> run_blocking(std::function<void()> work);

void run_loop_once();

template <class T>
T run_to_end(Task<T> task) {
  task.start();
  while (!task.done()) run_loop_once();
  return task.result();
}

}  // namespace clusterctl

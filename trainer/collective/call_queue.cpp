#include "trainer/collective/call_queue.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

namespace clusterctl::trainer {

// Shared with the thread, which outlives the queue if a call hangs.
struct CallQueue::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> calls;  // The first is running.
  std::exception_ptr failure;
  bool closed = false;

  void serve() {
    std::unique_lock lock(mutex);
    while (!failure) {
      changed.wait(lock, [this] { return closed || !calls.empty(); });
      if (closed) return;
      const std::function<void()> call = calls.front();
      lock.unlock();
      std::exception_ptr thrown;
      try {
        call();
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      failure = thrown;
      calls.pop_front();
      changed.notify_all();
    }
  }
};

CallQueue::CallQueue() : state_(std::make_shared<State>()) {
  std::thread([state = state_] { state->serve(); }).detach();
}

CallQueue::~CallQueue() {
  const std::lock_guard lock(state_->mutex);
  state_->closed = true;
  state_->changed.notify_all();
}

void CallQueue::start(std::function<void()> call) {
  const std::lock_guard lock(state_->mutex);
  state_->calls.push_back(std::move(call));
  state_->changed.notify_all();
}

bool CallQueue::wait(std::chrono::duration<double> timeout) {
  std::unique_lock lock(state_->mutex);
  const bool have_ended = state_->changed.wait_for(
      lock, timeout, [this] { return state_->failure || state_->calls.empty(); });
  if (state_->failure) std::rethrow_exception(state_->failure);
  return have_ended;
}

}  // namespace clusterctl::trainer

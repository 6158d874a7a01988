#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace clusterctl::trainer {

// Makes calls in order on one thread of its own, so that the caller can go on meanwhile, and can
// give up on a call that never returns. None is made after one that throws.
class CallQueue {
public:
  CallQueue();
  CallQueue(const CallQueue&) = delete;
  CallQueue& operator=(const CallQueue&) = delete;
  ~CallQueue();

  void start(std::function<void()> call);
  // Whether all have ended in time. Throws what one of them threw.
  [[nodiscard]] bool wait(std::chrono::duration<double> timeout);

private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace clusterctl::trainer

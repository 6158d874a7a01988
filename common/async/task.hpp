#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace clusterctl {

template <class T>
struct TaskResult {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
  std::optional<T> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

// A coroutine that starts when it is awaited. Destroying it cancels it: its locals are destroyed
// at the point where it waits, and it is never resumed.
template <class T = void>
class [[nodiscard]] Task {
public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().caller; }
  };

  struct promise_type : TaskResult<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr error;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs up to its first wait.
  void start() { handle_.resume(); }
  bool done() const { return handle_.done(); }
  T result() {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
    return handle_.promise().take();
  }

  bool await_ready() { return false; }
  // A task that ends without waiting returns here, so a loop over such tasks uses no stack.
  bool await_suspend(std::coroutine_handle<> caller) {
    start();
    if (done()) return false;
    handle_.promise().caller = caller;
    return true;
  }
  T await_resume() { return result(); }

private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace clusterctl

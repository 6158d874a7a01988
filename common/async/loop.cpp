#include "common/async/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <thread>

namespace clusterctl {
namespace asio = boost::asio;

// A waiting coroutine. Its `Wait` is the only owner, so a cancelled one is never woken.
struct Waiter {
  std::coroutine_handle<> coroutine;
  std::optional<asio::steady_timer> timer;
};

namespace {

asio::io_context& context() {
  // Never destroyed: an abandoned thread may post to it while the process exits.
  static auto* const instance = [] {
    auto* created = new asio::io_context(1);
    created->get_executor().on_work_started();
    return created;
  }();
  return *instance;
}

bool is_under_nohup() {
  struct sigaction current{};
  return ::sigaction(SIGHUP, nullptr, &current) == 0 && current.sa_handler == SIG_IGN;
}

struct Wake {
  void operator()(const boost::system::error_code& /*ignored*/ = {}) const {
    std::coroutine_handle<> coroutine;
    if (const auto alive = waiter.lock()) coroutine = std::exchange(alive->coroutine, {});
    if (coroutine) coroutine.resume();
  }

  std::weak_ptr<Waiter> waiter;
};

std::shared_ptr<Waiter> waiter_until(Deadline deadline) {
  auto waiter = std::make_shared<Waiter>();
  if (deadline != Deadline::max()) {
    waiter->timer.emplace(context(), deadline).async_wait(Wake{waiter});
  }
  return waiter;
}

Wait wait_on(asio::posix::stream_descriptor& descriptor,
             asio::posix::stream_descriptor::wait_type type) {
  auto waiter = std::make_shared<Waiter>();
  descriptor.async_wait(type, Wake{waiter});
  return Wait(std::move(waiter));
}

}  // namespace

Wait::~Wait() = default;

void Wait::await_suspend(std::coroutine_handle<> coroutine) {
  waiter_->coroutine = coroutine;
}

Wait sleep_for(Duration duration) {
  return Wait(waiter_until(after(duration)));
}

Wait yield() {
  auto waiter = std::make_shared<Waiter>();
  asio::post(context(), Wake{waiter});
  return Wait(std::move(waiter));
}

Wait Event::wait(Deadline deadline) {
  // Waits that timed out pile up between notices; sweep them before the list has to grow.
  if (waiters_.size() == waiters_.capacity()) {
    std::erase_if(waiters_, [](const auto& waiter) { return waiter.expired(); });
  }
  auto waiter = waiter_until(deadline);
  waiters_.push_back(waiter);
  return Wait(std::move(waiter));
}

void Event::notify() {
  for (auto& waiter : waiters_) asio::post(context(), Wake{std::move(waiter)});
  waiters_.clear();
}

struct AsyncFd::State {
  asio::posix::stream_descriptor descriptor;
};

AsyncFd::AsyncFd(Fd fd)
    : state_(std::make_unique<State>(asio::posix::stream_descriptor(context(), fd.release()))) {
  state_->descriptor.native_non_blocking(true);
}

AsyncFd::~AsyncFd() = default;

int AsyncFd::fd() const {
  return state_->descriptor.native_handle();
}

Wait AsyncFd::readable() {
  return wait_on(state_->descriptor, asio::posix::stream_descriptor::wait_read);
}

Wait AsyncFd::writable() {
  return wait_on(state_->descriptor, asio::posix::stream_descriptor::wait_write);
}

struct SignalHandler::State : std::enable_shared_from_this<State> {
  void await_next() {
    signals.async_wait([weak = weak_from_this()](const boost::system::error_code& error, int) {
      const auto self = weak.lock();
      if (error || !self) return;
      self->await_next();
      self->handler();
    });
  }

  asio::signal_set signals{context()};
  std::function<void()> handler;
};

SignalHandler::SignalHandler(std::initializer_list<int> signals, std::function<void()> handler)
    : state_(std::make_shared<State>()) {
  state_->handler = std::move(handler);
  for (const int signal : signals) {
    if (signal == SIGHUP && is_under_nohup()) continue;
    state_->signals.add(signal, asio::signal_set::flags::restart);
  }
  state_->await_next();
}

SignalHandler::~SignalHandler() = default;

Task<> run_blocking(std::function<void()> work) {
  auto waiter = std::make_shared<Waiter>();
  std::thread([work = std::move(work), wake = Wake{waiter}] {
    work();
    asio::post(context(), wake);
  }).detach();
  co_await Wait(std::move(waiter));
}

void run_loop_once() {
  context().run_one();
}

}  // namespace clusterctl

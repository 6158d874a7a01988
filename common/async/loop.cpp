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
struct Sleeper {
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
    if (const auto alive = sleeper.lock()) coroutine = std::exchange(alive->coroutine, {});
    if (coroutine) coroutine.resume();
  }

  std::weak_ptr<Sleeper> sleeper;
};

std::shared_ptr<Sleeper> sleeper_until(Deadline deadline) {
  auto sleeper = std::make_shared<Sleeper>();
  if (deadline != Deadline::max()) {
    sleeper->timer.emplace(context(), deadline).async_wait(Wake{sleeper});
  }
  return sleeper;
}

Wait wait_on(asio::posix::stream_descriptor& descriptor,
             asio::posix::stream_descriptor::wait_type type) {
  auto sleeper = std::make_shared<Sleeper>();
  descriptor.async_wait(type, Wake{sleeper});
  return Wait(std::move(sleeper));
}

}  // namespace

Wait::~Wait() = default;

void Wait::await_suspend(std::coroutine_handle<> coroutine) {
  sleeper_->coroutine = coroutine;
}

Wait sleep_for(Duration duration) {
  return Wait(sleeper_until(after(duration)));
}

Wait yield() {
  auto sleeper = std::make_shared<Sleeper>();
  asio::post(context(), Wake{sleeper});
  return Wait(std::move(sleeper));
}

Wait Event::wait(Deadline deadline) {
  // Waits that timed out pile up between notices; sweep them before the list has to grow.
  if (sleepers_.size() == sleepers_.capacity()) {
    std::erase_if(sleepers_, [](const auto& sleeper) { return sleeper.expired(); });
  }
  auto sleeper = sleeper_until(deadline);
  sleepers_.push_back(sleeper);
  return Wait(std::move(sleeper));
}

void Event::notify() {
  for (auto& sleeper : sleepers_) asio::post(context(), Wake{std::move(sleeper)});
  sleepers_.clear();
}

struct Watched::State {
  asio::posix::stream_descriptor descriptor;
};

Watched::Watched(Fd fd)
    : state_(std::make_unique<State>(asio::posix::stream_descriptor(context(), fd.release()))) {
  state_->descriptor.native_non_blocking(true);
}

Watched::~Watched() = default;

int Watched::fd() const {
  return state_->descriptor.native_handle();
}

Wait Watched::readable() {
  return wait_on(state_->descriptor, asio::posix::stream_descriptor::wait_read);
}

Wait Watched::writable() {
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
  auto sleeper = std::make_shared<Sleeper>();
  std::thread([work = std::move(work), wake = Wake{sleeper}] {
    work();
    asio::post(context(), wake);
  }).detach();
  co_await Wait(std::move(sleeper));
}

void run_loop_once() {
  context().run_one();
}

}  // namespace clusterctl

#include "clusterctl/remote/ssh/bastion.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

constexpr Duration wait_limit = 1s;
constexpr int max_logins_at_once = 8;

// Counts a coroutine for as long as it is in a scope, even if it is cancelled there.
class Counted {
public:
  explicit Counted(int& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --count_; }

private:
  int& count_;
};

}  // namespace

Task<std::unique_ptr<Stream>> Bastion::tunnel(std::string host, int port, Unreachable& on_timeout) {
  on_timeout = Unreachable(SshFault::bastion, "the login to its bastion timed out",
                           "check that `ssh` to the bastion itself works");
  const auto session = co_await take_idle_session();

  on_timeout = Unreachable(SshFault::timeout,
                           format_text("the bastion's connection to port {} timed out", port));
  // If this is cancelled the session stays taken, because libssh2 is still in mid-open.
  const Counted opening(opening_);
  try {
    auto stream = co_await session->tunnel(std::move(host), port);
    give_back(session);
    co_return stream;
  } catch (const Unreachable&) {
    give_back(session);
    throw;
  }
}

void Bastion::give_back(std::shared_ptr<SshSession> session) {
  idle_.push_back(std::move(session));
  changed_.notify();
}

Task<std::shared_ptr<SshSession>> Bastion::take_idle_session() {
  const Counted waiting(waiting_);
  const Deadline impatient = after(wait_limit);
  while (true) {
    std::erase_if(idle_, [](const auto& session) { return session->has_ended(); });
    if (!idle_.empty()) break;
    const bool nothing_under_way = opening_ == 0 && connecting_ == 0;
    if (nothing_under_way && Clock::now() < failure_expiry_) std::rethrow_exception(failure_);
    if (nothing_under_way ||
        (connecting_ == 0 && Clock::now() >= std::max(impatient, next_growth_))) {
      next_growth_ = after(wait_limit);
      const int more = std::min({std::max(1, 2 * opening_), waiting_, max_logins_at_once});
      for (int i = 0; i < more; ++i) connections_.spawn(add_session());
    }
    co_await changed_.wait(after(wait_limit / 4));
  }
  auto session = std::move(idle_.back());
  idle_.pop_back();
  co_return session;
}

Task<> Bastion::add_session() {
  const Counted connecting(connecting_);
  try {
    give_back(co_await connect_());
  } catch (const Error&) {
    failure_ = std::current_exception();
    failure_expiry_ = after(wait_limit);
    changed_.notify();
  }
}

}  // namespace clusterctl

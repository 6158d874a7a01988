#include "agent/link/control.hpp"

#include "agent/link/local_socket.hpp"
#include "common/model/replies.hpp"

namespace clusterctl {

void Control::open(const std::string& run, int index) {
  auto listener = claim_name(control_socket_name(run, index));
  if (!listener) throw Error(run + " already runs on this host");
  tasks_.spawn(accept(std::move(listener)));
}

Task<> Control::accept(std::unique_ptr<AsyncFd> listener) {
  TaskGroup callers{TaskGroup::Failure::expected};
  while (true) {
    auto caller = co_await accept_own_user(*listener);
    callers.spawn(within(10s, answer(std::move(caller))));
  }
}

Task<> Control::answer(std::unique_ptr<MessageStream> caller) {
  const auto frame = co_await caller->receive();
  if (!frame) co_return;  // Someone only wanted to know that we live.
  caller->send(Done{});
  co_await caller->flush();  // The request may be the last thing that we do.
  on_request_(*frame);
}

}  // namespace clusterctl

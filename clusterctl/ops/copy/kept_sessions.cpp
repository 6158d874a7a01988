#include "clusterctl/ops/copy/kept_sessions.hpp"

namespace clusterctl {

Task<> KeptSessions::keep(std::unique_ptr<Session> session) {
  if (fleet_.stays_connected()) {
    sessions_.push_back(std::move(session));
  } else {
    co_await session->release();
  }
}

Task<> KeptSessions::release_all() {
  TaskGroup hosts;
  for (const auto& session : sessions_) hosts.spawn(session->release());
  co_await hosts.join();
}

}  // namespace clusterctl

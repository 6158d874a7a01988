#include "clusterctl/fleet/session.hpp"

#include "clusterctl/fleet/idle_connections.hpp"
#include "clusterctl/ssh/failure.hpp"

namespace clusterctl {
namespace {

constexpr Duration release_limit = 5s;

Unreachable lost(const Error& error) {
  return {SshFault::dropped, error.what(),
          error.fix().empty() ? "check that the host is still up" : error.fix()};
}

}  // namespace

Session::Session(std::unique_ptr<Channel> agent, Semaphore::Permit permit, Duration longest_silence)
    : permit_(std::move(permit)), agent_(std::move(agent), longest_silence, pulse_period) {}

Task<> Session::act_as(Sudo sudo) {
  as_root_ = false;
  if (sudo.is_wanted && !has_root_) {
    const BecomeRoot request{sudo.password};
    co_await ask(request);
    has_root_ = true;
  }
  as_root_ = sudo.is_wanted;
}

Task<> Session::release() {
  const Release request;
  try {
    for (const bool as_root : {true, false}) {
      as_root_ = as_root;
      if (has_root_ || !as_root) co_await within(release_limit, ask(request));
    }
  } catch (const Error&) {
    co_return;  // Hanging up does the same, a moment later.
  }
}

void Session::say(Frame frame) {
  if (as_root_) frame.kind.insert(0, for_root);
  agent_.say(std::move(frame));
}

Task<> Session::flush() {
  try {
    co_await agent_.flush();
  } catch (const Error& error) {
    throw lost(error);
  }
}

Task<Frame> Session::hear() {
  try {
    while (true) {
      Frame frame = co_await agent_.hear();
      if (frame.kind != Note::kind) co_return frame;
      if (on_note) on_note(unpack<Note>(frame).text);
    }
  } catch (const Refused&) {
    throw;
  } catch (const Error& error) {
    throw lost(error);
  }
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/logins.hpp"

namespace clusterctl {
namespace {

Task<> await_login(Fleet& fleet, size_t host, Deadline deadline, HostEnd& end) {
  const AskHostEnd question;
  // The pauses grow, since sshd penalises a source that keeps failing.
  for (Duration pause = 1s;; pause = std::min<Duration>(pause + 1s, 10s)) {
    try {
      end = co_await fleet.ask(host, question);
      fleet.hang_up(host);
      co_return;
    } catch (const Unreachable& error) {
      if (after(pause) > deadline) {
        throw Error(error.what(),
                    "see that --ssh-from has your address, and that the key is right; run the same "
                    "command again to keep waiting");
      }
    }
    co_await sleep_for(pause);
  }
}

}  // namespace

Task<std::vector<HostEnd>> await_logins(Fleet& fleet, Duration limit) {
  std::vector<HostEnd> ends(fleet.size());
  TaskGroup hosts;
  for (size_t i = 0; i < fleet.size(); ++i) {
    hosts.spawn(on_behalf_of(fleet.host(i).label, await_login(fleet, i, after(limit), ends[i])));
  }
  co_await hosts.join();
  co_return ends;
}

}  // namespace clusterctl

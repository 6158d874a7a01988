#pragma once

#include <functional>

#include "clusterctl/remote/ssh/failure.hpp"
#include "clusterctl/remote/ssh/known_hosts.hpp"
#include "common/async/stream.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): libssh2's own name, to keep its header out of ours.
struct _LIBSSH2_SESSION;

namespace clusterctl {

// A libssh2 session over any stream.
//
// libssh2 sees only two buffers of ours, and its sends always succeed. So it never holds a
// half-sent packet, which would block every other channel until the same call was repeated, and a
// call that is waiting can be cancelled. All that it ever waits for is input.
class SshSession : public std::enable_shared_from_this<SshSession> {
public:
  explicit SshSession(std::unique_ptr<Stream> wire);
  ~SshSession();

  // Waits for the server to speak, or to hang up.
  Task<> await_greeting();
  // Exchanges keys and checks the host's. Throws Unreachable.
  Task<> shake_hands(const SshSettings& settings, KnownHosts& known_hosts);

  // Only one of these two may be under way, and after one was cancelled neither may be used again.
  Task<std::unique_ptr<Stream>> execute(std::string command);
  Task<std::unique_ptr<Stream>> tunnel(std::string host, int port);

  // Repeats a libssh2 call, as input arrives, until it returns something other than "try again".
  Task<long> complete(std::function<long()> call);
  // The same for a call that returns a pointer. Null on failure.
  Task<void*> complete_pointer(std::function<void*()> call);
  // Waits until the peer has taken most of what was sent.
  Task<> keep_pace();

  _LIBSSH2_SESSION* handle() const { return session_; }
  std::string last_error() const;
  bool has_ended() const { return ended_; }

private:
  static ssize_t send_bytes(int socket, const void* bytes, size_t count, int flags, void** self);
  static ssize_t receive_bytes(int socket, void* out, size_t most, int flags, void** self);
  Task<> pull_input();

  std::unique_ptr<Stream> wire_;
  Outbox outbox_;
  std::string inbox_;
  bool ended_ = false;
  bool closing_ = false;
  Event input_changed_;
  _LIBSSH2_SESSION* session_ = nullptr;
  TaskGroup puller_;
};

}  // namespace clusterctl

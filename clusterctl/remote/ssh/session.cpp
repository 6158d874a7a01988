#include "clusterctl/remote/ssh/session.hpp"

#include <fcntl.h>
#include <libssh2.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include "clusterctl/remote/ssh/algorithms.hpp"
#include "common/os/portable.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_buffered_bytes = size_t{128} << 10U;
constexpr int agent_wait_limit_ms = 15'000;

// libssh2 insists on a descriptor. This one also tells the session's traffic from ssh-agent's,
// which comes through the same callbacks.
int placeholder_socket() {
  static const int placeholder = ::open("/dev/null", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return placeholder;
}

ssize_t receive_from_agent(int socket, void* out, size_t most, int flags) {
  pollfd readable{socket, POLLIN, 0};
  if (uninterrupted([&] { return ::poll(&readable, 1, agent_wait_limit_ms); }) <= 0)
    return -ETIMEDOUT;
  const ssize_t got = ::recv(socket, out, most, flags);
  return got > 0 ? got : -ECONNRESET;
}

class ChannelStream : public Stream {
public:
  ChannelStream(std::shared_ptr<SshSession> session, void* channel)
      : session_(std::move(session)), channel_(static_cast<LIBSSH2_CHANNEL*>(channel)) {}
  // If the peer has yet to confirm the close, the session frees what is left.
  ~ChannelStream() override { libssh2_channel_free(channel_); }

  Task<std::string> read() override {
    std::string bytes;
    co_await session_->complete([this, &bytes] { return try_read(bytes); });
    co_return bytes;
  }

  Task<> write(std::string bytes) override {
    for (std::string_view rest = bytes; !rest.empty();) {
      const long written = co_await session_->complete([this, rest] {
        const ssize_t result = libssh2_channel_write(channel_, rest.data(), rest.size());
        return result == 0 ? LIBSSH2_ERROR_EAGAIN : result;
      });
      if (written < 0) throw Error("the connection broke");
      rest.remove_prefix(written);
      co_await session_->keep_pace();
    }
  }

  std::string error_output() const override { return error_output_; }

private:
  long try_read(std::string& bytes) {
    static char buffer[65536];
    while (true) {
      // Unread error output would use up the window, and hide the end of the stream.
      const ssize_t errors = libssh2_channel_read_stderr(channel_, buffer, sizeof buffer);
      if (errors > 0) keep_error_tail(error_output_, {buffer, static_cast<size_t>(errors)});
      const ssize_t got = libssh2_channel_read(channel_, buffer, sizeof buffer);
      if (got > 0) bytes.assign(buffer, got);
      if (got > 0 || (got < 0 && got != LIBSSH2_ERROR_EAGAIN)) return got;
      if (errors <= 0) return libssh2_channel_eof(channel_) == 1 ? 0 : LIBSSH2_ERROR_EAGAIN;
    }
  }

  std::shared_ptr<SshSession> session_;
  LIBSSH2_CHANNEL* channel_;
  std::string error_output_;
};

void offer(LIBSSH2_SESSION* session, std::initializer_list<int> methods,
           const Strings& algorithms) {
  for (const int method : methods) {
    if (libssh2_session_method_pref(session, method, join(algorithms, ",").c_str()) != 0) {
      throw NeedsSystemSsh(SshFault::protocol, "libssh2 has none of the configured algorithms");
    }
  }
}

}  // namespace

SshSession::SshSession(std::unique_ptr<Stream> wire) : wire_(std::move(wire)), outbox_(*wire_) {
  static const int initialised = libssh2_init(0);
  if (initialised == 0) session_ = libssh2_session_init_ex(nullptr, nullptr, nullptr, this);
  if (session_ == nullptr) throw NeedsSystemSsh(SshFault::protocol, "libssh2 could not start");
  libssh2_session_set_blocking(session_, 0);
  libssh2_session_callback_set2(session_, LIBSSH2_CALLBACK_SEND,
                                reinterpret_cast<libssh2_cb_generic*>(send_bytes));
  libssh2_session_callback_set2(session_, LIBSSH2_CALLBACK_RECV,
                                reinterpret_cast<libssh2_cb_generic*>(receive_bytes));
  puller_.spawn(pull_input());
}

SshSession::~SshSession() {
  // With nothing more to hear, libssh2 does not wait for its channels to close.
  inbox_.clear();
  closing_ = true;
  libssh2_session_free(session_);
}

ssize_t SshSession::send_bytes(int socket, const void* bytes, size_t count, int flags,
                               void** self) {
  if (socket != placeholder_socket()) {
    const ssize_t sent = ::send(socket, bytes, count, flags);
    return sent >= 0 ? sent : -errno;
  }
  static_cast<SshSession*>(*self)->outbox_.push({static_cast<const char*>(bytes), count});
  return static_cast<ssize_t>(count);
}

ssize_t SshSession::receive_bytes(int socket, void* out, size_t most, int flags, void** self) {
  if (socket != placeholder_socket()) return receive_from_agent(socket, out, most, flags);
  auto& session = *static_cast<SshSession*>(*self);
  if (session.inbox_.empty()) return session.closing_ ? -ECONNRESET : -EAGAIN;
  const size_t count = session.inbox_.copy(static_cast<char*>(out), most);
  session.inbox_.erase(0, count);
  // These bytes may be for another channel than the one being read.
  session.input_changed_.notify();
  return static_cast<ssize_t>(count);
}

Task<> SshSession::pull_input() {
  while (!ended_) {
    while (inbox_.size() > max_buffered_bytes) co_await input_changed_.wait();
    const std::string bytes = co_await wire_->read();
    inbox_ += bytes;
    ended_ = bytes.empty();
    input_changed_.notify();
  }
}

Task<long> SshSession::complete(std::function<long()> call) {
  while (true) {
    const size_t unread = inbox_.size();
    const long result = call();
    if (result != LIBSSH2_ERROR_EAGAIN) co_return result;
    if (inbox_.size() != unread) continue;
    // libssh2 is not told of the end: it would drop what it has already queued for a channel.
    if (ended_) co_return LIBSSH2_ERROR_SOCKET_DISCONNECT;
    co_await input_changed_.wait();
  }
}

Task<void*> SshSession::complete_pointer(std::function<void*()> call) {
  void* result = nullptr;
  co_await complete([this, &result, &call] {
    result = call();
    return result != nullptr ? 0 : libssh2_session_last_errno(session_);
  });
  co_return result;
}

Task<> SshSession::keep_pace() {
  return outbox_.drain(max_buffered_bytes);
}

std::string SshSession::last_error() const {
  if (ended_) return "the connection closed";
  char* message = nullptr;
  libssh2_session_last_error(session_, &message, nullptr, 0);
  return message;
}

Task<> SshSession::await_greeting() {
  while (inbox_.empty() && !ended_) co_await input_changed_.wait();
}

Task<> SshSession::shake_hands(const SshSettings& settings, KnownHosts& known_hosts) {
  const Algorithms algorithms = algorithms_for(settings, known_hosts.keys_for(settings));
  offer(session_, {LIBSSH2_METHOD_KEX}, algorithms.key_exchanges);
  offer(session_, {LIBSSH2_METHOD_HOSTKEY}, algorithms.host_keys);
  offer(session_, {LIBSSH2_METHOD_CRYPT_CS, LIBSSH2_METHOD_CRYPT_SC}, algorithms.ciphers);
  offer(session_, {LIBSSH2_METHOD_MAC_CS, LIBSSH2_METHOD_MAC_SC}, algorithms.macs);

  const long result = co_await complete(
      [this] { return libssh2_session_handshake(session_, placeholder_socket()); });
  if (result == LIBSSH2_ERROR_SOCKET_DISCONNECT) {
    throw Unreachable(SshFault::dropped, "it closed the connection before login");
  }
  if (result != 0) {
    throw NeedsSystemSsh(SshFault::protocol,
                         "it has no algorithm in common with libssh2, or it is not an SSH server");
  }
  size_t size = 0;
  const char* key = libssh2_session_hostkey(session_, &size, nullptr);
  known_hosts.verify(settings, std::string(key, size));
}

Task<std::unique_ptr<Stream>> SshSession::execute(std::string command) {
  void* opened =
      co_await complete_pointer([this] { return libssh2_channel_open_session(session_); });
  if (opened == nullptr)
    throw Unreachable(SshFault::agent, "it opened no session: " + last_error());
  auto stream = std::make_unique<ChannelStream>(shared_from_this(), opened);
  const long result = co_await complete([opened, &command] {
    return libssh2_channel_process_startup(static_cast<LIBSSH2_CHANNEL*>(opened), "exec", 4,
                                           command.data(), command.size());
  });
  if (result != 0) throw Unreachable(SshFault::agent, "it ran no command: " + last_error());
  co_return stream;
}

Task<std::unique_ptr<Stream>> SshSession::tunnel(std::string host, int port) {
  void* opened = co_await complete_pointer(
      [this, &host, port] { return libssh2_channel_direct_tcpip(session_, host.c_str(), port); });
  if (opened != nullptr) co_return std::make_unique<ChannelStream>(shared_from_this(), opened);
  if (ended_) throw Unreachable(SshFault::dropped, "the bastion closed the connection");
  if (contains(last_error(), "prohibited")) {
    throw Unreachable(
        SshFault::bastion, "the bastion forbids connecting to it",
        "allow it with AllowTcpForwarding and PermitOpen in the bastion's sshd_config");
  }
  throw Unreachable(SshFault::bastion,
                    format_text("the bastion could not connect to its port {}", port));
}

}  // namespace clusterctl

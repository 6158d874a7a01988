#include "agent/link/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/async/sockets.hpp"

namespace clusterctl {
namespace {

// Small enough to stay in the processor's cache from one copy to the next.
constexpr size_t slice_bytes = 65536;

[[noreturn]] void fail() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw Error(std::string("the link between hosts failed: ") +
              (reason != nullptr ? reason : "it closed"));
}

// TLS 1.3 adds an ephemeral key, which keeps recorded traffic secret even if ours leaks later.
SSL_CTX* make_context() {
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") != 1 ||
      SSL_CTX_set1_groups_list(context, "X25519") != 1 ||
      SSL_CTX_set_num_tickets(context, 0) != 1) {
    fail();
  }
  return context;
}

// OpenSSL sees only our two buffers, so none of its calls ever waits to send.
class TlsStream : public Stream {
public:
  TlsStream(std::unique_ptr<Stream> plain, std::string secret)
      : plain_(std::move(plain)), secret_(std::move(secret)), outbox_(*plain_) {
    static SSL_CTX* const context = make_context();
    session_.reset(SSL_new(context));
    BIO* buffers = BIO_new(buffer_method());
    if (!session_ || buffers == nullptr) fail();
    BIO_set_data(buffers, this);
    BIO_set_init(buffers, 1);
    SSL_set_bio(session_.get(), buffers, buffers);
  }

  Task<> shake_hands(TlsRole role) {
    SSL* session = session_.get();
    if (role == TlsRole::server) {
      SSL_set_psk_server_callback(session, secret_as_server);
      SSL_set_accept_state(session);
    } else {
      SSL_set_psk_client_callback(session, secret_as_client);
      // No authority is trusted, so a server cannot show a certificate in place of the secret.
      SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
      SSL_set_connect_state(session);
    }
    for (int result = SSL_do_handshake(session); result != 1; result = SSL_do_handshake(session)) {
      if (!wants_input(result)) fail();
      co_await refill();
    }
  }

  Task<std::string> read() override {
    while (true) {
      // There is one thread, and the bytes are copied out before the next wait.
      static char buffer[slice_bytes];
      size_t filled = 0;
      int got = 1;
      while (got > 0 && filled < slice_bytes) {
        got = SSL_read(session_.get(), buffer + filled, static_cast<int>(slice_bytes - filled));
        if (got > 0) filled += got;
      }
      const bool may_go_on = got > 0 || wants_input(got);
      ERR_clear_error();
      if (filled > 0 || !may_go_on) co_return std::string(buffer, filled);
      co_await refill();
    }
  }

  Task<> write(std::string bytes) override {
    for (std::string_view rest = bytes; !rest.empty();) {
      size_t written = std::min(rest.size(), slice_bytes);
      if (SSL_write_ex(session_.get(), rest.data(), written, &written) != 1) fail();
      rest.remove_prefix(written);
      co_await outbox_.drain();
    }
  }

private:
  bool wants_input(int result) const {
    return SSL_get_error(session_.get(), result) == SSL_ERROR_WANT_READ;
  }

  Task<> refill() {
    inbox_ = co_await plain_->read();
    unread_ = inbox_;
    ended_ = inbox_.empty();
  }

  static TlsStream& owner_of(BIO* buffers) {
    return *static_cast<TlsStream*>(BIO_get_data(buffers));
  }

  static unsigned secret_as_server(SSL* session, const char* /*identity*/, unsigned char* out,
                                   unsigned most) {
    return owner_of(SSL_get_rbio(session)).secret_.copy(reinterpret_cast<char*>(out), most);
  }

  static unsigned secret_as_client(SSL* session, const char* /*hint*/, char* identity,
                                   unsigned max_identity, unsigned char* out, unsigned most) {
    identity[std::string_view("clusterctl").copy(identity, max_identity)] = '\0';
    return secret_as_server(session, identity, out, most);
  }

  static int send_bytes(BIO* buffers, const char* bytes, int count) {
    owner_of(buffers).outbox_.push({bytes, static_cast<size_t>(count)});
    return count;
  }

  static int receive_bytes(BIO* buffers, char* out, int most) {
    TlsStream& self = owner_of(buffers);
    BIO_clear_retry_flags(buffers);
    if (self.unread_.empty() && !self.ended_) {
      BIO_set_retry_read(buffers);
      return -1;
    }
    const size_t count = self.unread_.copy(out, most);
    self.unread_.remove_prefix(count);
    return static_cast<int>(count);
  }

  static long control(BIO* /*buffers*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  static const BIO_METHOD* buffer_method() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index(), "buffers");
      if (made == nullptr) fail();
      BIO_meth_set_write(made, send_bytes);
      BIO_meth_set_read(made, receive_bytes);
      BIO_meth_set_ctrl(made, control);
      return made;
    }();
    return method;
  }

  std::unique_ptr<Stream> plain_;
  std::string secret_;
  std::string inbox_;
  std::string_view unread_;
  bool ended_ = false;
  Outbox outbox_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_{nullptr, SSL_free};
};

}  // namespace

Task<std::unique_ptr<Stream>> secure(std::unique_ptr<Stream> plain, TlsRole role,
                                     std::string secret) {
  auto stream = std::make_unique<TlsStream>(std::move(plain), std::move(secret));
  co_await stream->shake_hands(role);
  co_return stream;
}

Task<std::unique_ptr<RpcStream>> open_rpc_stream(std::unique_ptr<Stream> plain, TlsRole role,
                                                 std::string secret) {
  auto stream = co_await within(10s, secure(std::move(plain), role, std::move(secret)));
  co_return std::make_unique<MessageRpcStream>(std::make_unique<MessageStream>(std::move(stream)),
                                               20s, 2s);
}

Task<std::unique_ptr<RpcStream>> call_member(std::string address, int port, std::string secret) {
  const auto member = Endpoint::parse(address, port);
  if (!member) throw Error(address + " is not an IP address");
  auto plain = co_await within(10s, connect_tcp(*member));
  co_return co_await open_rpc_stream(std::move(plain), TlsRole::client, std::move(secret));
}

}  // namespace clusterctl

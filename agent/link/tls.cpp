#include "agent/link/tls.hpp"

#include <mbedtls/error.h>
#include <mbedtls/ssl.h>

#include <cstring>

#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// The ephemeral key keeps recorded traffic secret even if the job's secret leaks later.
constexpr int cipher_suites[] = {MBEDTLS_TLS_ECDHE_PSK_WITH_CHACHA20_POLY1305_SHA256, 0};
constexpr uint16_t groups[] = {MBEDTLS_SSL_IANA_TLS_GROUP_X25519, 0};

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void check(int result) {
  if (result >= 0) return;
  char reason[160];
  mbedtls_strerror(result, reason, sizeof reason);
  throw Error(std::string("the job's link failed: ") + reason);
}

int fill_random(void* /*context*/, unsigned char* out, size_t count) {
  std::memcpy(out, random_bytes(count).data(), count);
  return 0;
}

// Mbed TLS sees only our two buffers, so none of its calls ever waits to send.
class TlsStream : public Stream {
public:
  explicit TlsStream(std::unique_ptr<Stream> plain) : plain_(std::move(plain)), outbox_(*plain_) {
    mbedtls_ssl_config_init(&config_);
    mbedtls_ssl_init(&session_);
  }

  ~TlsStream() override {
    mbedtls_ssl_free(&session_);
    mbedtls_ssl_config_free(&config_);
  }

  Task<> shake_hands(TlsRole role, std::string secret) {
    constexpr std::string_view identity = "clusterctl";
    check(mbedtls_ssl_config_defaults(
        &config_, role == TlsRole::server ? MBEDTLS_SSL_IS_SERVER : MBEDTLS_SSL_IS_CLIENT,
        MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT));
    mbedtls_ssl_conf_max_tls_version(&config_, MBEDTLS_SSL_VERSION_TLS1_2);
    mbedtls_ssl_conf_ciphersuites(&config_, cipher_suites);
    mbedtls_ssl_conf_groups(&config_, groups);
    mbedtls_ssl_conf_rng(&config_, fill_random, nullptr);
    check(mbedtls_ssl_conf_psk(&config_, as_bytes(secret), secret.size(), as_bytes(identity),
                               identity.size()));
    check(mbedtls_ssl_setup(&session_, &config_));
    mbedtls_ssl_set_bio(&session_, this, send_bytes, receive_bytes, nullptr);

    int result = mbedtls_ssl_handshake(&session_);
    while (result == MBEDTLS_ERR_SSL_WANT_READ) {
      co_await refill();
      result = mbedtls_ssl_handshake(&session_);
    }
    check(result);
  }

  Task<std::string> read() override {
    while (true) {
      unsigned char buffer[4096];
      const int got = mbedtls_ssl_read(&session_, buffer, sizeof buffer);
      if (got > 0) co_return std::string(buffer, buffer + got);
      if (got != MBEDTLS_ERR_SSL_WANT_READ) co_return std::string();
      co_await refill();
    }
  }

  Task<> write(std::string bytes) override {
    for (std::string_view rest = bytes; !rest.empty();) {
      const int written = mbedtls_ssl_write(&session_, as_bytes(rest), rest.size());
      check(written);
      rest.remove_prefix(written);
    }
    co_await outbox_.drain();
  }

private:
  Task<> refill() {
    inbox_ = co_await plain_->read();
    ended_ = inbox_.empty();
  }

  static int send_bytes(void* self, const unsigned char* bytes, size_t count) {
    static_cast<TlsStream*>(self)->outbox_.push({reinterpret_cast<const char*>(bytes), count});
    return static_cast<int>(count);
  }

  static int receive_bytes(void* context, unsigned char* out, size_t most) {
    auto& self = *static_cast<TlsStream*>(context);
    if (self.inbox_.empty()) return self.ended_ ? 0 : MBEDTLS_ERR_SSL_WANT_READ;
    const size_t count = self.inbox_.copy(reinterpret_cast<char*>(out), most);
    self.inbox_.erase(0, count);
    return static_cast<int>(count);
  }

  std::unique_ptr<Stream> plain_;
  std::string inbox_;
  bool ended_ = false;
  Outbox outbox_;
  mbedtls_ssl_config config_{};
  mbedtls_ssl_context session_{};
};

}  // namespace

Task<std::unique_ptr<Stream>> secure(std::unique_ptr<Stream> plain, TlsRole role,
                                     std::string secret) {
  auto stream = std::make_unique<TlsStream>(std::move(plain));
  co_await stream->shake_hands(role, std::move(secret));
  co_return stream;
}

}  // namespace clusterctl

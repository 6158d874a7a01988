#pragma once

#include "common/async/stream.hpp"

namespace clusterctl {

enum class TlsRole { client, server };

// Encrypts `plain` with TLS, each end proving that it knows `secret` (at most 32 bytes).
// Throws Error when the other end does not. Callers set a time limit.
Task<std::unique_ptr<Stream>> secure(std::unique_ptr<Stream> plain, TlsRole role,
                                     std::string secret);

}  // namespace clusterctl

#pragma once

#include "common/async/rpc_stream.hpp"

namespace clusterctl {

enum class TlsRole { client, server };

// Encrypts `plain` with TLS, each end proving that it knows `secret`.
// Throws Error when the other end does not. Callers set a time limit.
Task<std::unique_ptr<Stream>> secure(std::unique_ptr<Stream> plain, TlsRole role,
                                     std::string secret);

// The same for a long exchange, which 20 s of silence end.
Task<std::unique_ptr<RpcStream>> open_rpc_stream(std::unique_ptr<Stream> plain, TlsRole role,
                                                 std::string secret);

// Opens such a stream with another of the job's hosts.
Task<std::unique_ptr<RpcStream>> call_member(std::string address, int port, std::string secret);

}  // namespace clusterctl

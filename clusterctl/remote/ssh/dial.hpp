#pragma once

#include "clusterctl/remote/ssh/config.hpp"
#include "clusterctl/remote/ssh/failure.hpp"
#include "common/async/stream.hpp"
#include "common/os/ip.hpp"

namespace clusterctl {

// Throws NeedsSystemSsh for an address that the settings keep libssh2 from.
void require_allowed(const SshSettings& settings, const Endpoint& endpoint);

// Looks the host up and connects to the first of its addresses that answers. Throws Unreachable.
// `on_timeout` is kept at what to report should the caller's time run out.
Task<std::unique_ptr<Stream>> dial(const SshSettings& settings, Unreachable& on_timeout);

}  // namespace clusterctl

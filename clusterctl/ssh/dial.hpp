#pragma once

#include "clusterctl/ssh/config.hpp"
#include "clusterctl/ssh/failure.hpp"
#include "common/async/stream.hpp"

namespace clusterctl {

// Looks the host up and connects to the first of its addresses that answers. Throws Unreachable.
// `on_timeout` is kept at what to report should the caller's time run out.
Task<std::unique_ptr<Stream>> dial(const SshSettings& settings, Unreachable& on_timeout);

}  // namespace clusterctl

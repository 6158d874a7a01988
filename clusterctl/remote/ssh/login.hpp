#pragma once

#include "clusterctl/remote/ssh/session.hpp"

namespace clusterctl {

// Offers the configured keys first, then ssh-agent's others. Throws Unreachable, or NeedsSystemSsh
// when `ssh` has something left to try.
Task<> log_in(SshSession& session, const SshSettings& settings);

}  // namespace clusterctl

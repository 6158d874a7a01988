// systemd-logind, which may end a user's processes or clear their shared memory at logout.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

// Nothing is feared of a host whose logins logind does not manage, or that does not answer.
Task<LogindFacts> ask_logind(Duration limit);

// `properties` are the NAME=VALUE lines of logind and of the user.
LogindFacts judge_logind(std::string_view properties, const std::string& user, unsigned uid);

// Keeps the user's shared memory after logout. Throws Error when that is refused.
Task<> enable_lingering();

}  // namespace clusterctl

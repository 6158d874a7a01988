// systemd-logind, which may end a user's processes at logout.
//
// Its RemoveIPC setting does a job no harm. A session lasts while it has processes, and logind
// clears a user's shared memory only after the last session.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Nothing is feared of a host whose logins logind does not manage, or that does not answer.
Task<LogindFacts> ask_logind(Duration limit);

// `properties` are logind's NAME=VALUE lines.
bool kills_at_logout(std::string_view properties, const std::string& user, unsigned uid);

// Turns lingering on, and returns the words that start a command outside this session, in a scope
// of the user's own service manager. Throws Error.
Task<Strings> leave_session();

}  // namespace clusterctl

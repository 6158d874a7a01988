// Verifies a path between two hosts: a connection to a high port, the right host at its end, and
// full-sized packets both ways.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/probe_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Runs until it is cancelled.
Task<> answer_probes(Fd listening_socket, std::string token);

Task<ProbeResults> probe_peers(ProbePeers request);

}  // namespace clusterctl

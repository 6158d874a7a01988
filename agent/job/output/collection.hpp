// The supervisor's part in --output.
#pragma once

#include <functional>

#include "agent/link/supervisor_messages.hpp"
#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct OutputCollection {
  Job job;
  std::vector<int> members;  // Of each of its hosts.
  // Tells a member's runner to hand in at that port. False if it is gone.
  std::function<bool(int member, int port)> request_upload;
};

// Merges the hosts' results, packs them, and sends them to S3 if this host can. Of two files with
// one name, the earlier host's is kept. Throws nothing.
Task<OutputStatus> deliver_output(const StartSupervisor& start, OutputCollection collection);

}  // namespace clusterctl

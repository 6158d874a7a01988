#pragma once

#include "clusterctl/remote/fleet/outcome.hpp"
#include "common/model/transfer_requests.hpp"

namespace clusterctl {

// What a push or a pull did for one host.
struct HostCopy {
  Outcome outcome;
  std::string path;
  Difference difference;
  int64_t received_bytes = 0;
  int64_t controller_bytes = 0;  // That crossed the controller's own connection.
  std::string written_by;        // The host that it shares the filesystem with.
  std::string failure;           // Why it did not get all from another host.

  int64_t expected_bytes() const { return written_by.empty() ? difference.lacking_bytes : 0; }
};

}  // namespace clusterctl

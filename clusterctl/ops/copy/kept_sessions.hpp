#pragma once

#include "clusterctl/remote/fleet/fleet.hpp"

namespace clusterctl {

// The sessions of hosts that are done, and may still serve files to the others.
class KeptSessions {
public:
  explicit KeptSessions(const Fleet& fleet) : fleet_(fleet) {}

  // Hangs up instead where other hosts wait for its descriptors.
  Task<> keep(std::unique_ptr<Session> session);
  Task<> release_all();

private:
  const Fleet& fleet_;
  std::vector<std::unique_ptr<Session>> sessions_;
};

}  // namespace clusterctl

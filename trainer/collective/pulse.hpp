// Lets clusterctl tell a rank that hangs or lags from those that wait for it. Without clusterctl,
// these do nothing. Call them from the training thread only.
#pragma once

namespace clusterctl::trainer {

void note_step(double own_seconds);

class WaitingForPeers {
public:
  WaitingForPeers();
  WaitingForPeers(const WaitingForPeers&) = delete;
  WaitingForPeers& operator=(const WaitingForPeers&) = delete;
  ~WaitingForPeers();
};

}  // namespace clusterctl::trainer

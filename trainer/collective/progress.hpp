// Lets clusterctl tell a rank that hangs or lags from those that wait for it. Without clusterctl,
// these do nothing. Call them from the training thread only.
#pragma once

#include "common/model/progress_record.hpp"

namespace clusterctl::trainer {

void note_step(double own_seconds);
void note_phase(TrainerPhase phase);
// Any thread may call this one.
void note_collective(TrainerCollective collective);

class WaitingForPeers {
public:
  WaitingForPeers();
  WaitingForPeers(const WaitingForPeers&) = delete;
  WaitingForPeers& operator=(const WaitingForPeers&) = delete;
  ~WaitingForPeers();
};

}  // namespace clusterctl::trainer

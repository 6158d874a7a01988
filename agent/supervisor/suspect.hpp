#pragma once

#include "agent/evidence/evidence.hpp"

namespace clusterctl {

struct Suspect {
  int rank = 0;
  std::string reason;  // Follows "rank N".
  std::string fix;
  LastWords words;
};

struct Standstill {
  std::vector<Survivor> survivors;
  std::vector<int> finished;   // The ranks that have succeeded, the earliest first.
  bool waiting_spins = false;  // NCCL and MPI wait on a CPU; Gloo sleeps on a lock.
};

// The rank that the others are waiting for, if one stands out.
std::optional<Suspect> find_suspect(const Standstill& job);

}  // namespace clusterctl

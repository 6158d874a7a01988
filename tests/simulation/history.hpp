// Runs the election of a job's members through one random history of faults, on simulated clocks.
#pragma once

#include <cstdint>
#include <string>

namespace clusterctl::simulation {

// A part of the protocol that the simulated hosts defeat, to show that a history would notice.
enum class Defect {
  none,
  ranks_outlive_their_lease,
  votes_hide_leases,
  minority_passes_for_majority,
};

struct Outcome {
  std::string overlap;  // How two attempts came to be live at once, or two leaders to share a term.
  bool was_progress_due = false;  // A majority was connected at the end.
  bool has_progressed = false;
  int attempts = 0;
  int terms = 0;
  int faults = 0;
  bool was_resumed = false;
};

Outcome run_history(uint32_t seed, Defect defect = Defect::none);

}  // namespace clusterctl::simulation

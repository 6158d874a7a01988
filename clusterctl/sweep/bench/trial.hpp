#pragma once

#include "clusterctl/sweep/bench/sweep.hpp"
#include "clusterctl/sweep/report/run.hpp"

namespace clusterctl {

// One run of a sweep, and where its result goes.
struct Trial {
  const Sweep& sweep;
  const Setting& setting;
  std::string path;
  Run run;
  bool is_outdated = false;  // The file at `path` is of other code, or of another image.
};

// Runs it on the hosts that `selection` names, or goes on with its job if that was started before,
// and stores each new state. A failure is one of them.
Task<> run_trial(Trial& trial, Strings selection);

}  // namespace clusterctl

#pragma once

#include "clusterctl/ui/exit_status.hpp"
#include "clusterctl/ui/outcomes.hpp"
#include "common/async/group.hpp"

namespace clusterctl {

// Runs `work`, and meanwhile shows hosts' notes and, on a terminal, a line of progress. False if
// Ctrl-C cancelled it.
Task<bool> show_progress_of(Task<> work, NoteBoard& notes, std::function<std::string()> progress);

// Sums up the failures of results that each have an `outcome`.
template <class Results>
int conclude(const Results& results, bool has_finished) {
  std::vector<Outcome> outcomes;
  for (const auto& result : results) outcomes.push_back(result.outcome);
  const bool has_failed = show_failures(outcomes);
  return !has_finished ? exit_interrupted : has_failed ? exit_failure : exit_success;
}

}  // namespace clusterctl

#pragma once

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/render/copies.hpp"
#include "clusterctl/render/outcomes.hpp"

namespace clusterctl {

// Runs `work`, and meanwhile shows hosts' notes and, on a terminal, a line of progress. False if
// Ctrl-C cancelled it.
Task<bool> attend(Task<> work, NoteBoard& notes, std::function<std::string()> progress);

// The same for work that fills `copies`, which it then shows.
Task<bool> attend_copies(Task<> work, NoteBoard& notes, const std::vector<HostCopy>& copies,
                         const Flags& flags);

// Sums up the failures of results that each have an `outcome`.
template <class Results>
int conclude(const Results& results, bool has_finished) {
  std::vector<Outcome> outcomes;
  for (const auto& result : results) outcomes.push_back(result.outcome);
  const bool has_failed = show_failures(outcomes);
  return !has_finished ? exit_interrupted : has_failed ? exit_failure : exit_success;
}

}  // namespace clusterctl

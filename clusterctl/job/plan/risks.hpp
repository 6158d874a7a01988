// What would cost a job its results, though each of its hosts is well. Each throws InputError,
// unless the request ignores that check.
#pragma once

#include "clusterctl/job/plan/choice.hpp"
#include "clusterctl/job/plan/placement.hpp"

namespace clusterctl {

// For hosts that end: says when. `relay_reason` is why the --output would go through the
// controller.
std::optional<Choice> require_lasting_results(const Placement& placement, const JobRequest& request,
                                              const std::string& relay_reason, bool detaches);

void require_one_reader_a_pipe(const Placement& placement, const JobRequest& request);

}  // namespace clusterctl

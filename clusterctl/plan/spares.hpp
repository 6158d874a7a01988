#pragma once

#include "clusterctl/plan/placement.hpp"

namespace clusterctl {

// The healthy hosts that `job` leaves unused and that could replace one of its own, at most one for
// each restart. Each share is the most that the host could take over.
Placement choose_spares(const Reports& reports, const Placement& job, const JobRequest& request);

}  // namespace clusterctl

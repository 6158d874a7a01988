// Which losses a planned job can survive.
#pragma once

#include "clusterctl/job/plan/plan.hpp"

namespace clusterctl {

// With every member as a voter.
VoterRecord voters_of(const Plan& plan, int attempt);

// For a job that may restart.
Choice describe_survival(const Plan& plan);

}  // namespace clusterctl

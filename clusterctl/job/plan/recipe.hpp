// The trainer's settings that depend on the hardware and the data.
#pragma once

#include "clusterctl/job/plan/placement.hpp"

namespace clusterctl {

struct Recipe {
  Variables options;  // The user's, and ours where the user gave none.
  std::optional<int> batch_size;
  bool larc = false;
  std::vector<Choice> choices;
};

Recipe choose_recipe(const Placement& placement, const JobRequest& request);

}  // namespace clusterctl

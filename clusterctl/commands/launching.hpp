// What train and resume share.
#pragma once

#include "clusterctl/commands/flags.hpp"
#include "clusterctl/fleet/fleet.hpp"
#include "clusterctl/plan/plan.hpp"
#include "clusterctl/weights/start_weights.hpp"

namespace clusterctl {

// Reads or downloads what `request.weights_source` names, and takes the model from it.
Task<std::optional<StartWeights>> open_weights(TrainRequest& request);

// Checks the placement's hosts, data and network, and sends the weights. Without `weights`, the
// request's are looked for on the first host, unless it names none.
Task<Plan> check_and_plan(Fleet& fleet, Placement placement, TrainRequest request,
                          const std::optional<StartWeights>& weights, const Flags& flags);

// Shows the plan and, unless this is a dry run, starts the job and attends it. Returns the exit
// status.
Task<int> carry_out(Fleet& fleet, const Plan& plan, Job planned, const Flags& flags);

}  // namespace clusterctl

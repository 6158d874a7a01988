#pragma once

#include "clusterctl/job/plan/plan.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

// Each choice with its reason.
void show_plan(const Console& console, const Plan& plan);

// The exact command, with its variables and mpirun's hostfile.
void show_launch(const Console& console, const Plan& plan);

std::string plan_json(const Plan& plan);

}  // namespace clusterctl

#pragma once

#include "clusterctl/jobs/find.hpp"
#include "clusterctl/plan/plan.hpp"
#include "clusterctl/render/terminal.hpp"
#include "clusterctl/results/clean.hpp"
#include "clusterctl/results/fetch.hpp"

namespace clusterctl {

// Each choice with its reason.
void show_plan(const Console& console, const Plan& plan);
// The exact command, with its variables and mpirun's hostfile.
void show_launch(const Console& console, const Plan& plan);

void show_jobs(const std::vector<JobView>& jobs);
void show_status(const Console& console, const JobView& job);
void show_fetched(const std::string& folder, const Fetched& fetched);
void show_cleaning(const Cleaning& cleaning, bool dry_run);
std::string setback_text(const Setback& setback);

// Warns of hosts that did not answer, and of records that could not be read.
void show_gaps(const JobSearch& search);

}  // namespace clusterctl

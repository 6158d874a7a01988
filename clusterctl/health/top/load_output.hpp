// The figures of `top`, as rows of text for its screen and for --once.
#pragma once

#include "clusterctl/health/top/monitor.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

std::string load_headline(const FleetLoad& fleet);
// Each begins with its header.
std::vector<Row> job_rows(const FleetLoad& fleet);
std::vector<Row> gpu_rows(const FleetLoad& fleet, bool is_wide);
std::vector<Row> host_rows(const FleetLoad& fleet, bool is_wide);

// A mark for each GPU, or one for the CPUs: its use in tenths.
std::vector<Cell> use_marks(const HostLoad& host);
inline constexpr const char* marks_legend =
    ". idle  1-9 tenths of full use  # full  ! hot or slowed  X lost";

std::string load_json(const FleetLoad& fleet);

}  // namespace clusterctl

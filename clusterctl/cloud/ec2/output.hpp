#pragma once

#include "clusterctl/cloud/ec2/launch_plan.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

void show_launch_plan(const Console& console, const LaunchPlan& plan);
void show_fleets(const std::vector<Ec2Fleet>& fleets);
// Such as "8 p4d.24xlarge, 8 Elastic IPs, a key pair".
std::string fleet_parts(const Ec2Fleet& fleet);

std::string launch_plan_json(const LaunchPlan& plan);
std::string fleet_json(const Ec2Fleet& fleet, const std::string& hostfile = {});
std::string fleets_json(const std::vector<Ec2Fleet>& fleets);

}  // namespace clusterctl

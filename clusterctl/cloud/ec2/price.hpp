#pragma once

#include "clusterctl/cloud/ec2/launch_plan.hpp"

namespace clusterctl {

// Never throws for want of an answer: not every account may ask for prices.
Task<HourlyPrice> look_up_price(Variables aws_settings, const LaunchPlan& plan);

}  // namespace clusterctl

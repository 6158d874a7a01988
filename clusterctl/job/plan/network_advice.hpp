// Warnings about the network of a job that has more than one host. Each goes to the hosts at fault.
#pragma once

#include "clusterctl/job/plan/plan.hpp"

namespace clusterctl {

// When exchanging gradients at so many bytes a second would take longer than one host would need
// for the work of all. `rates` has one for each host, or none where it is unknown.
void warn_of_slow_links(Plan& plan, const std::vector<std::optional<double>>& rates);

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/inventory/host.hpp"

namespace clusterctl {

// A hostfile that gives these hosts and their groups again. It is an Ansible inventory if they need
// what only that can say.
std::string inventory_text(const std::vector<Host>& hosts);

}  // namespace clusterctl

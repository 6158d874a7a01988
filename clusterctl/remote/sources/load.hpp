// Where lists of hosts come from: a hostfile, any inventory of Ansible's, or EC2's tags.
#pragma once

#include "clusterctl/remote/inventory/selection.hpp"
#include "common/async/task.hpp"

namespace clusterctl {

// Throws InputError, or Error when a tool fails.
Task<Inventory> load_inventory(HostSelection selection);

// The same for the text of a file, without what lies beside it. Nothing if only Ansible can read
// it.
std::optional<Inventory> parse_inventory(std::string_view bytes, const std::string& file);

}  // namespace clusterctl

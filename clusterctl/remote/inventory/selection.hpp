#pragma once

#include "clusterctl/remote/inventory/host.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct HostSelection {
  std::string hostfile;  // Empty for ./hosts, which may then be absent if `only` names hosts.
  Strings only;  // Lists with ranges and @groups. A host in the hostfile keeps its options there.
  Strings excluded;

  std::string path() const { return hostfile.empty() ? "hosts" : hostfile; }
};

// Never empty. Throws InputError.
std::vector<Host> select_hosts(Inventory inventory, const HostSelection& selection);

// Throws InputError.
void require_group(const std::set<std::string>& groups, const std::string& name);

}  // namespace clusterctl

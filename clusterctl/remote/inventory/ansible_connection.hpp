#pragma once

#include "clusterctl/remote/inventory/host.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// How Ansible would log in to the host of that name. Throws InputError where we cannot.
Host host_from_variables(const std::string& name, const Variables& variables);

}  // namespace clusterctl

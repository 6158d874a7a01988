// Ansible's YAML and JSON. All of these throw InputError.
#pragma once

#include "clusterctl/remote/inventory/ansible.hpp"

namespace clusterctl {

// Nothing for the settings of a plugin.
std::optional<AnsibleInventory> parse_ansible_yaml(const std::string& text,
                                                   const std::string& file);

// What `ansible-inventory --list` prints.
AnsibleInventory parse_ansible_listing(const std::string& text, const std::string& file);

// Those in group_vars/ and host_vars/ of that folder.
void add_variable_files(AnsibleInventory& inventory, const std::string& folder);

}  // namespace clusterctl

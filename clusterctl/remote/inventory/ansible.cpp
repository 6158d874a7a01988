#include "clusterctl/remote/inventory/ansible.hpp"

#include <algorithm>

#include "clusterctl/remote/inventory/ansible_connection.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"

namespace clusterctl {
namespace {

using Groups = std::map<std::string, AnsibleInventory::Group>;

// The longest way from "all" to each group.
std::map<std::string, size_t> depths_of(const Groups& groups, const std::string& file) {
  std::map<std::string, size_t> depths;
  for (const auto& [name, group] : groups) depths[name] = name == "all" ? 0 : 1;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const auto& [name, group] : groups) {
      for (const auto& parent : group.parents) {
        if (depths[name] > depths[parent]) continue;
        depths[name] = depths[parent] + 1;
        has_changed = true;
        if (depths[name] <= groups.size()) continue;
        throw InputError(format_text("{}: the parents of group {} form a loop", file, name),
                         "take a group out of its own children");
      }
    }
  }
  return depths;
}

}  // namespace

void AnsibleInventory::add_hosts(std::string pattern, const std::string& group, Variables variables,
                                 const std::string& place) {
  // A colon in brackets is a range's, and several outside them are an IPv6 address's.
  const size_t colon = pattern.rfind(':');
  if (colon != std::string::npos && parse_integer(pattern.substr(colon + 1)) &&
      pattern.find(':', pattern.rfind(']') + 1) == colon) {
    variables.try_emplace("ansible_port", pattern.substr(colon + 1));
    pattern.erase(colon);
  }
  groups[group];
  for (std::string name : expand_ranges(pattern)) {
    if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
    const auto [entry, is_new] = places_.try_emplace(name, members.size());
    if (is_new && members.size() == max_hosts) {
      throw InputError(format_text("that is more than the limit of {} hosts", max_hosts),
                       "split the inventory");
    }
    Member& member = is_new ? members.emplace_back(name, place) : members[entry->second];
    if (group != "all" && group != "ungrouped") member.groups.insert(group);
    for (const auto& [key, value] : variables) member.variables[key] = value;
  }
}

void AnsibleInventory::add_child(const std::string& parent, const std::string& child) {
  groups[parent];
  groups[child].parents.insert(parent);
}

// Ansible's order of precedence.
Variables AnsibleInventory::variables_of(const Member& member, const Strings& own_groups) const {
  Variables variables = member.variables;
  variables["inventory_hostname"] = member.name;
  variables["inventory_hostname_short"] = split(member.name, '.').front();
  for (const auto source : {&Group::file_variables, &Group::variables}) {
    for (size_t i = own_groups.size(); i-- > 0;) {
      const Variables& more = groups.at(own_groups[i]).*source;
      variables.insert(more.begin(), more.end());
    }
  }
  return variables;
}

Inventory AnsibleInventory::resolve(const std::string& file) const {
  const auto depths = depths_of(groups, file);
  const auto precedence = [&](const std::string& name) {
    const Variables& variables = groups.at(name).variables;
    const auto priority = variables.find("ansible_group_priority");
    return std::tuple(depths.at(name),
                      priority == variables.end() ? 1 : parse_integer(priority->second).value_or(1),
                      name);
  };
  Inventory inventory;
  for (const auto& [name, group] : groups) inventory.groups.insert(name);
  for (const Member& member : members) {
    Strings own(member.groups.begin(), member.groups.end());
    if (own.empty()) own.emplace_back("ungrouped");
    own.emplace_back("all");
    for (size_t i = 0; i < own.size(); ++i) {
      for (const auto& parent : groups.at(own[i]).parents) {
        if (!contains(own, parent)) own.push_back(parent);
      }
    }
    std::ranges::sort(own, {}, precedence);
    Host host{.name = member.name};
    try {
      host = host_from_variables(member.name, variables_of(member, own));
    } catch (const InputError& error) {
      inventory.problems.emplace(member.name, InputError(format_text("{}: {}: {}", member.place,
                                                                     member.name, error.what()),
                                                         error.fix()));
    }
    host.label = member.name;
    host.groups = std::move(own);
    inventory.hosts.push_back(std::move(host));
  }
  if (members.empty()) throw InputError(file + " names no host", "add some to it");
  return inventory;
}

}  // namespace clusterctl

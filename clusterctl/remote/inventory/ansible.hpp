// An Ansible inventory, whichever file it was read from, and what its variables mean to us.
#pragma once

#include "clusterctl/remote/inventory/host.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

class AnsibleInventory {
public:
  struct Group {
    std::set<std::string> parents;
    Variables variables;
    Variables file_variables;  // From group_vars/.
  };
  struct Member {
    std::string name;
    std::string place;  // Where it was first named.
    std::set<std::string> groups;
    Variables variables;
  };

  std::map<std::string, Group> groups = {{"all", {}}, {"ungrouped", {}}};
  std::vector<Member> members;

  // `pattern` may have ranges and a port. Throws InputError.
  void add_hosts(std::string pattern, const std::string& group, Variables variables,
                 const std::string& place);
  void add_child(const std::string& parent, const std::string& child);

  // Throws InputError for groups that contain each other.
  Inventory resolve(const std::string& file) const;

private:
  Variables variables_of(const Member& member, const Strings& own_groups) const;

  std::map<std::string, size_t> places_;  // In `members`.
};

// Whether it is written in Ansible's INI format rather than in ours.
bool is_ansible_ini(const std::string& text, const std::string& file);
// Throws InputError with the file and line.
AnsibleInventory parse_ansible_ini(const std::string& text, const std::string& file);

}  // namespace clusterctl

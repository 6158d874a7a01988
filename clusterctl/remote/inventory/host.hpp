#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/text/error.hpp"

namespace clusterctl {

inline constexpr size_t max_hosts = 10'000;

struct Host {
  std::string name;  // As `ssh` would be given it.
  // As it is shown: an inventory's name for it, or else the name, with the port if that alone tells
  // two hosts apart.
  std::string label;
  std::string user;
  std::optional<int> port;
  std::optional<int> slots;
  std::string address;  // For a job's own traffic.
  std::string identity;
  std::string host_key_alias;
  std::vector<std::string> groups;       // Their parents too.
  std::vector<std::string> ssh_options;  // From an inventory, each like "ProxyJump=bastion".
};

struct Inventory {
  std::vector<Host> hosts;
  std::set<std::string> groups;  // Empty ones too.
  // By label: why a host cannot be used. That matters only if it is selected.
  std::map<std::string, InputError> problems;
};

}  // namespace clusterctl

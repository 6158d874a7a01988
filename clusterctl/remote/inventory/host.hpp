#pragma once

#include <optional>
#include <string>

namespace clusterctl {

inline constexpr size_t max_hosts = 10'000;

struct Host {
  std::string name;   // As `ssh` would be given it.
  std::string label;  // As it is shown: the name, and the port if that alone tells two hosts apart.
  std::string user;
  std::optional<int> port;
  std::optional<int> slots;
  std::string address;  // For a job's own traffic.
  std::string identity;
  std::string host_key_alias;
};

}  // namespace clusterctl

#pragma once

#include <chrono>

#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr std::string_view no_placement_group = "none";
inline constexpr int usual_disk_gib = 200;
inline constexpr int fast_disk_mib_s = 1000;

// What the user asks of `ec2 up`. Of the resources, those that are not named are made.
struct FleetSpec {
  std::string name;
  std::string type;
  int count = 1;
  std::string ami;
  std::string subnet;
  std::string zone;
  std::string key_name;
  Strings security_groups;
  std::string placement_group;
  std::string instance_profile;
  std::string reservation;
  Strings ssh_ranges;
  bool is_spot = false;
  std::string max_price;
  bool is_private = false;
  bool without_efa = false;
  std::optional<std::chrono::seconds> ttl;  // 0 for never.
  std::optional<int> disk_gib;
  std::string owner;  // Of a colleague's fleet.
};

}  // namespace clusterctl

// What `ec2 up` would provision. Making an offer changes nothing.
#pragma once

#include "clusterctl/cloud/ec2/fleet_spec.hpp"
#include "clusterctl/cloud/ec2/resources.hpp"

namespace clusterctl {

struct InstanceType {
  std::string architecture;
  std::string gpus;  // Such as "8 A100".
  int network_cards = 1;
  int efa_devices = 0;
  bool can_cluster = false;
};

struct Subnet {
  std::string id;
  std::string zone;
};

// Of one instance, without its disk and traffic.
struct HourlyPrice {
  std::optional<double> dollars;
  std::string problem;  // Why there is none.
};

struct LaunchPlan {
  FleetSpec spec;  // With the image, the ranges and the placement group filled in.
  Ec2Fleet fleet;
  int lacking = 0;
  InstanceType type;
  std::string ami_name;
  std::string root_device;
  std::string user;
  std::string vpc;
  std::vector<Subnet> subnets;  // To be tried in turn.
  bool makes_placement_group = false;
  bool is_capacity_block = false;
  int64_t block_ends_us = 0;  // When EC2 begins to end its instances.
  HourlyPrice price;

  // Of instances that are launched now; 0 for never.
  int64_t ends_us() const;
  // How many Elastic IPs it would add to those that the fleet has.
  int64_t lacking_addresses() const;

  // EC2 gives no public address by itself to an instance with several interfaces.
  bool needs_elastic_addresses() const { return !spec.is_private && type.efa_devices > 1; }
};

// `user` may be empty, for the image's usual one. Throws InputError or Error.
Task<LaunchPlan> plan_launch(Variables aws_settings, FleetSpec spec, Ec2Fleet fleet,
                             std::string user);

}  // namespace clusterctl

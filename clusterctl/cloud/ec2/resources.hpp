// What is provisioned, as its tags tell.
#pragma once

#include "clusterctl/cloud/ec2/fleet_spec.hpp"
#include "clusterctl/remote/inventory/host.hpp"
#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Instance {
  std::string id;
  std::string state;
  FleetSpec terms;
  std::string public_address;
  std::string private_address;
  std::string interface;  // The id of its first.
  std::string user;
  std::string owner;
  std::string launch;  // The token of the request that made it.
  int64_t launched_us = 0;
  int64_t ends_us = 0;           // 0 for never.
  bool is_told_its_end = false;  // By its user data.
};

struct ElasticAddress {
  std::string id;
  std::string address;
  std::string association;  // Empty while it is free.
};

struct Ec2Fleet {
  std::string name;
  std::string region;
  std::string account;
  std::string owner;                // Of its oldest instance, or else of what is left of it.
  std::vector<Instance> instances;  // That are not ending; the oldest first.
  Strings ending;                   // The ids of those that are.
  std::vector<ElasticAddress> addresses;
  std::string security_group;
  std::string group_vpc;
  std::string key_id;

  bool is_empty() const;
};

// What the key pair, the security group and the placement group that `up` makes are called.
std::string resource_name(const std::string& fleet);
// Where the private half of such a key pair is kept, counted from "~".
std::string key_file(const std::string& key_id);

// An empty one if nothing has that name.
Task<Ec2Fleet> find_fleet(Variables aws_settings, std::string name);
// The same fleet, with its instances as they are now.
Task<Ec2Fleet> with_current_instances(Variables aws_settings, Ec2Fleet fleet);

struct RegionListing {
  std::string region;
  std::string account;
  std::vector<Ec2Fleet> fleets;
};
Task<RegionListing> list_fleets(Variables aws_settings);
Task<Strings> list_regions(Variables aws_settings);

// Those that run. Each is reached at its public address if it has one.
std::vector<Host> hosts_of(const Ec2Fleet& fleet);

}  // namespace clusterctl

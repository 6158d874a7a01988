#include "clusterctl/cloud/ec2/resources.hpp"

#include <algorithm>

#include "clusterctl/cloud/ec2/api.hpp"
#include "clusterctl/cloud/ec2/terms.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

using Fleets = std::map<std::string, Ec2Fleet>;

Instance read_instance(const Json& json) {
  Instance instance{.id = text_at(json, "/InstanceId"),
                    .state = text_at(json, "/State/Name"),
                    .terms = terms_of(json),
                    .public_address = text_at(json, "/PublicIpAddress"),
                    .private_address = text_at(json, "/PrivateIpAddress"),
                    .user = tag_of(json, login_tag),
                    .owner = tag_of(json, owner_tag),
                    .launch = tag_of(json, launch_tag),
                    .launched_us = parse_timestamp(text_at(json, "/LaunchTime")).value_or(0),
                    .ends_us = parse_timestamp(tag_of(json, ends_tag)).value_or(0)};
  instance.is_told_its_end = instance.ends_us > 0 && !tag_of(json, terms_tag).empty();
  for (const Json& interface : json.value("NetworkInterfaces", Json::array())) {
    if (text_at(interface, "/PrivateIpAddress") != instance.private_address) continue;
    instance.interface = text_at(interface, "/NetworkInterfaceId");
  }
  return instance;
}

// The tags are read again here, so that nothing is taken for ours on a filter's word alone.
Task<> collect(const Ec2& ec2, const char* operation, const char* list, Json query, Fleets& fleets,
               void (*add)(const Json&, Ec2Fleet&)) {
  const Json found = co_await ec2.list(operation, list, std::move(query));
  for (const Json& item : found) {
    for (const Json& one : item.value("Instances", Json::array({item}))) {
      const std::string name = tag_of(one, fleet_tag);
      if (name.empty() || text_at(one, "/State/Name") == "terminated") continue;
      add(one, fleets[name]);
      if (fleets[name].owner.empty()) fleets[name].owner = tag_of(one, owner_tag);
    }
  }
}

void add_instance(const Json& json, Ec2Fleet& fleet) {
  Instance instance = read_instance(json);
  if (instance.state == "shutting-down") {
    fleet.ending.push_back(instance.id);
  } else {
    fleet.instances.push_back(std::move(instance));
  }
}

void add_address(const Json& json, Ec2Fleet& fleet) {
  fleet.addresses.push_back({text_at(json, "/AllocationId"), text_at(json, "/PublicIp"),
                             text_at(json, "/AssociationId")});
}

void add_group(const Json& json, Ec2Fleet& fleet) {
  fleet.security_group = text_at(json, "/GroupId");
  fleet.group_vpc = text_at(json, "/VpcId");
}

void add_key(const Json& json, Ec2Fleet& fleet) {
  fleet.key_id = text_at(json, "/KeyPairId");
}

Json query_for(const std::string& name) {
  return name.empty() ? filters({{"tag-key", fleet_tag}})
                      : filters({{std::string("tag:") + fleet_tag, name}});
}

void sort_by_age(std::vector<Instance>& instances) {
  std::ranges::sort(instances, {},
                    [](const Instance& one) { return std::pair(one.launched_us, one.id); });
}

Task<RegionListing> list_region(Variables settings, std::string name) {
  const Ec2 ec2(std::move(settings));
  const Json query = query_for(name);
  Fleets fleets;
  std::optional<Json> zones;
  std::optional<Json> caller;
  TaskGroup calls;
  calls.spawn(collect(ec2, "describe-instances", "Reservations", query, fleets, add_instance));
  calls.spawn(collect(ec2, "describe-addresses", "Addresses", query, fleets, add_address));
  calls.spawn(collect(ec2, "describe-security-groups", "SecurityGroups", query, fleets, add_group));
  calls.spawn(collect(ec2, "describe-key-pairs", "KeyPairs", query, fleets, add_key));
  calls.spawn(store_result(ec2.call("describe-availability-zones", {}), zones));
  calls.spawn(
      store_result(ec2.call("get-caller-identity", {}, RetryPolicy::throttling, "sts"), caller));
  co_await calls.join();
  RegionListing listing{text_at(*zones, "/AvailabilityZones/0/RegionName"),
                        text_at(*caller, "/Account")};
  if (!name.empty()) fleets[name];
  for (auto& [its_name, fleet] : fleets) {
    if (name.empty() ? fleet.is_empty() : its_name != name) continue;
    fleet.name = its_name;
    fleet.region = listing.region;
    fleet.account = listing.account;
    sort_by_age(fleet.instances);
    if (!fleet.instances.empty()) fleet.owner = fleet.instances.front().owner;
    listing.fleets.push_back(std::move(fleet));
  }
  co_return listing;
}

}  // namespace

bool Ec2Fleet::is_empty() const {
  return instances.empty() && ending.empty() && addresses.empty() && security_group.empty() &&
         key_id.empty();
}

std::string resource_name(const std::string& fleet) {
  return "clusterctl-" + fleet;
}

std::string key_file(const std::string& key_id) {
  return format_text("~/.clusterctl/ec2/{}.pem", split(key_id, '/').back());
}

Task<Ec2Fleet> find_fleet(Variables aws_settings, std::string name) {
  RegionListing found = co_await list_region(std::move(aws_settings), std::move(name));
  co_return std::move(found.fleets.front());
}

Task<Ec2Fleet> with_current_instances(Variables aws_settings, Ec2Fleet fleet) {
  const Ec2 ec2(std::move(aws_settings));
  Fleets found;
  co_await collect(ec2, "describe-instances", "Reservations", query_for(fleet.name), found,
                   add_instance);
  fleet.instances = std::move(found[fleet.name].instances);
  fleet.ending = std::move(found[fleet.name].ending);
  sort_by_age(fleet.instances);
  co_return fleet;
}

Task<RegionListing> list_fleets(Variables aws_settings) {
  return list_region(std::move(aws_settings), "");
}

Task<Strings> list_regions(Variables aws_settings) {
  const Ec2 ec2(std::move(aws_settings));
  const Json regions = co_await ec2.list("describe-regions", "Regions", {});
  Strings names;
  for (const Json& region : regions) names.push_back(text_at(region, "/RegionName"));
  co_return names;
}

std::vector<Host> hosts_of(const Ec2Fleet& fleet) {
  const bool has_key = is_file(expand_home(key_file(fleet.key_id), home_folder()));
  std::vector<Host> hosts;
  for (const Instance& one : fleet.instances) {
    if (one.state != "running") continue;
    const std::string& name = one.public_address.empty() ? one.private_address : one.public_address;
    hosts.push_back({.name = name,
                     .label = name,
                     .user = one.user,
                     .address = one.private_address,
                     .identity = has_key ? key_file(fleet.key_id) : "",
                     // An address is soon someone else's, with another host key.
                     .host_key_alias = one.id});
  }
  return hosts;
}

}  // namespace clusterctl

#include "clusterctl/remote/sources/ec2_tags.hpp"

#include <algorithm>

#include "common/tools/aws.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {
namespace {

struct TaggedInstance {
  std::string id;
  std::string launched;
  std::string type;
  std::string zone;
  std::optional<std::string> public_address;
  std::optional<std::string> private_address;
};

constexpr const char* instance_query =
    "--query=Reservations[].Instances[].{id:InstanceId,launched:LaunchTime,type:InstanceType,"
    "zone:Placement.AvailabilityZone,public_address:PublicIpAddress,"
    "private_address:PrivateIpAddress}";

Json filters_of(const std::string& source) {
  Json filters = Json::array({{{"Name", "instance-state-name"}, {"Values", {"running"}}}});
  for (const auto& tag : split(source.substr(source.find(':') + 1), ',')) {
    const size_t equals = tag.find('=');
    if (equals == std::string::npos || equals == 0)
      throw InputError(format_text("'{}' names no tag", source), "write it like ec2:Team=vision");
    filters.push_back(
        {{"Name", "tag:" + tag.substr(0, equals)}, {"Values", {tag.substr(equals + 1)}}});
  }
  return filters;
}

}  // namespace

bool is_ec2_source(const std::string& source) {
  return source.starts_with("ec2:") || source.starts_with("ec2-private:");
}

Task<Inventory> list_tagged_instances(std::string source) {
  const Strings arguments = {"ec2",          "describe-instances", "--output=json",
                             instance_query, "--filters",          dump_json(filters_of(source))};
  const std::string output = co_await run_aws(find_aws(), arguments, 3min);
  auto instances = Codec<std::vector<TaggedInstance>>::decode(output);
  std::ranges::sort(instances, {}, [](const auto& one) { return std::pair(one.launched, one.id); });
  Inventory inventory;
  for (const TaggedInstance& one : instances) {
    const std::string own = one.private_address.value_or("");
    // An address is soon someone else's, so the id names the host and its key.
    const Host& host = inventory.hosts.emplace_back(
        Host{.name = source.starts_with("ec2:") ? one.public_address.value_or(own) : own,
             .label = one.id,
             .address = own,
             .host_key_alias = one.id,
             .groups = {"all", one.type, one.zone}});
    inventory.groups.insert(host.groups.begin(), host.groups.end());
    if (own.empty())
      inventory.problems.emplace(
          one.id, InputError(one.id + " has no IPv4 address", "leave it out with -x"));
  }
  if (!instances.empty()) co_return inventory;
  throw InputError(
      "no running instance matches " + source,
      "check the tags, and choose the account and region with AWS_PROFILE and AWS_REGION");
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/terms.hpp"

#include <algorithm>

#include "clusterctl/cloud/ec2/api.hpp"

namespace clusterctl {
namespace {

constexpr const char* private_tag = "clusterctl:private";
constexpr const char* efa_tag = "clusterctl:efa";
constexpr const char* disk_tag = "clusterctl:disk";
constexpr const char* price_tag = "clusterctl:max-price";
constexpr const char* reservation_tag = "clusterctl:reservation";
constexpr const char* placement_tag = "clusterctl:placement-group";
constexpr const char* profile_tag = "clusterctl:profile";

bool has_efa_device(const Json& instance) {
  return std::ranges::any_of(
      instance.value("NetworkInterfaces", Json::array()),
      [](const Json& one) { return text_at(one, "/InterfaceType").starts_with("efa"); });
}

[[noreturn]] void refuse_unlike(const FleetSpec& spec, const char* flag, const std::string& has) {
  throw InputError(format_text("{}: fleet {} has {}", flag, spec.name, has),
                   "leave it out, take another name, or release it first with clusterctl ec2 down");
}

void inherit_market(FleetSpec& spec, const FleetSpec& terms) {
  if (!spec.reservation.empty()) return;
  if (spec.max_price.empty()) spec.max_price = terms.max_price;
  if (spec.is_spot) return;
  spec.is_spot = terms.is_spot;
  spec.reservation = terms.reservation;
}

void inherit_groups(FleetSpec& spec, const Ec2Fleet& fleet) {
  Strings groups = fleet.instances.front().terms.security_groups;
  const bool has_ours = contains(groups, fleet.security_group);
  std::ranges::sort(groups);
  std::ranges::sort(spec.security_groups);
  if (!spec.security_groups.empty() && spec.security_groups != groups) {
    refuse_unlike(spec, "--security-group", join(groups, ", "));
  }
  if (has_ours || groups.empty()) return;
  if (!spec.ssh_ranges.empty()) {
    refuse_unlike(spec, "--ssh-from", "your own security group, which is never changed");
  }
  spec.security_groups = std::move(groups);
}

}  // namespace

Variables terms_as_tags(const FleetSpec& spec) {
  Variables tags = {{terms_tag, "1"},
                    {private_tag, spec.is_private ? "yes" : "no"},
                    {efa_tag, spec.without_efa ? "no" : "yes"},
                    {disk_tag, std::to_string(spec.disk_gib.value_or(usual_disk_gib))},
                    {price_tag, spec.max_price},
                    {reservation_tag, spec.reservation},
                    {placement_tag, spec.placement_group},
                    {profile_tag, spec.instance_profile}};
  std::erase_if(tags, [](const auto& tag) { return tag.second.empty(); });
  return tags;
}

FleetSpec terms_of(const Json& instance) {
  const bool is_tagged = !tag_of(instance, terms_tag).empty();
  const auto either = [&](const char* tag, const char* pointer) {
    return is_tagged ? tag_of(instance, tag) : text_at(instance, pointer);
  };
  FleetSpec terms{
      .type = text_at(instance, "/InstanceType"),
      .ami = text_at(instance, "/ImageId"),
      .subnet = text_at(instance, "/SubnetId"),
      .zone = text_at(instance, "/Placement/AvailabilityZone"),
      .key_name = text_at(instance, "/KeyName"),
      .placement_group = either(placement_tag, "/Placement/GroupName"),
      .instance_profile = either(profile_tag, "/IamInstanceProfile/Arn"),
      .reservation = either(reservation_tag,
                            "/CapacityReservationSpecification/CapacityReservationTarget/"
                            "CapacityReservationId"),
      .is_spot = text_at(instance, "/InstanceLifecycle") == "spot",
      .max_price = tag_of(instance, price_tag),
      .is_private = is_tagged ? tag_of(instance, private_tag) == "yes"
                              : text_at(instance, "/PublicIpAddress").empty(),
      .without_efa = is_tagged ? tag_of(instance, efa_tag) == "no" : !has_efa_device(instance)};
  if (terms.placement_group.empty()) terms.placement_group = no_placement_group;
  if (const auto gib = parse_integer(tag_of(instance, disk_tag))) {
    terms.disk_gib = static_cast<int>(*gib);
  }
  for (const Json& group : instance.value("SecurityGroups", Json::array())) {
    terms.security_groups.push_back(text_at(group, "/GroupId"));
  }
  return terms;
}

void inherit_terms(FleetSpec& spec, const Ec2Fleet& fleet) {
  const FleetSpec& terms = fleet.instances.front().terms;
  for (const auto& [flag, member] :
       {std::pair("--type", &FleetSpec::type), std::pair("--ami", &FleetSpec::ami),
        std::pair("--subnet", &FleetSpec::subnet), std::pair("--zone", &FleetSpec::zone),
        std::pair("--key-name", &FleetSpec::key_name),
        std::pair("--placement-group", &FleetSpec::placement_group),
        std::pair("--instance-profile", &FleetSpec::instance_profile)}) {
    const std::string& has = terms.*member;
    // A profile is given by its name or by its ARN.
    if (!(spec.*member).empty() && split(spec.*member, '/').back() != split(has, '/').back()) {
      refuse_unlike(spec, flag, has.empty() ? "none" : has);
    }
    spec.*member = has;
  }
  if (spec.is_private && !terms.is_private) refuse_unlike(spec, "--private", "public addresses");
  if (spec.without_efa && !terms.without_efa) {
    refuse_unlike(spec, "--no-efa", "the EFA devices of its type");
  }
  spec.is_private = terms.is_private;
  spec.without_efa = terms.without_efa;
  if (!spec.disk_gib) spec.disk_gib = terms.disk_gib;
  inherit_market(spec, terms);
  inherit_groups(spec, fleet);
}

}  // namespace clusterctl

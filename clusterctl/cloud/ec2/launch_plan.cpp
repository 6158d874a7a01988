#include "clusterctl/cloud/ec2/launch_plan.hpp"

#include <algorithm>

#include "clusterctl/cloud/ec2/api.hpp"
#include "clusterctl/cloud/ec2/price.hpp"
#include "clusterctl/cloud/ec2/terms.hpp"
#include "common/os/self.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

int number_at(const Json& object, const char* pointer, int otherwise) {
  return object.value(Json::json_pointer(pointer), otherwise);
}

bool lists(const Json& object, const char* pointer, const char* item) {
  return contains(object.value(Json::json_pointer(pointer), Strings()), item);
}

// Any refusal but of the credentials is of the name that the user gave.
Task<Json> look_up(const Ec2& ec2, std::string flag, std::string operation, const char* list,
                   Json input) {
  Json found;
  try {
    found = co_await ec2.list(std::move(operation), list, std::move(input));
  } catch (const AwsError& error) {
    if (!error.code().starts_with("Invalid")) throw;
    throw InputError(format_text("{}: {}", flag, error.what()), "check the name, and the region");
  }
  if (found.empty()) throw InputError(flag + ": EC2 cannot find it", "check the region");
  co_return found[0];
}

Task<> describe_type(const Ec2& ec2, LaunchPlan& plan) {
  const Json input = {{"InstanceTypes", {plan.spec.type}}};
  const Json type =
      co_await look_up(ec2, "--type", "describe-instance-types", "InstanceTypes", input);
  const int gpus = number_at(type, "/GpuInfo/Gpus/0/Count", 0);
  const bool has_efa =
      type.value(Json::json_pointer("/NetworkInfo/EfaSupported"), false) && !plan.spec.without_efa;
  plan.type = {
      .architecture =
          lists(type, "/ProcessorInfo/SupportedArchitectures", "arm64") ? "arm64" : "x86_64",
      .gpus = gpus > 0 ? format_text("{} {}", gpus, text_at(type, "/GpuInfo/Gpus/0/Name")) : "",
      .network_cards = number_at(type, "/NetworkInfo/MaximumNetworkCards", 1),
      .efa_devices = has_efa ? number_at(type, "/NetworkInfo/EfaInfo/MaximumEfaInterfaces", 1) : 0,
      .can_cluster = lists(type, "/PlacementGroupInfo/SupportedStrategies", "cluster")};
}

Task<> describe_image(const Ec2& ec2, LaunchPlan& plan) {
  std::string& ami = plan.spec.ami;
  if (ami.empty()) {
    const Json input = {
        {"Name",
         format_text("/aws/service/deeplearning/ami/{}/base-oss-nvidia-driver-gpu-ubuntu-24.04/"
                     "latest/ami-id",
                     plan.type.architecture)}};
    const Json answer = co_await ec2.call("get-parameter", input, RetryPolicy::throttling, "ssm");
    ami = text_at(answer, "/Parameter/Value");
  }
  const Json input = {{"ImageIds", {ami}}};
  const Json image = co_await look_up(ec2, "--ami", "describe-images", "Images", input);
  plan.ami_name = text_at(image, "/Name");
  plan.root_device = text_at(image, "/RootDeviceName");
  plan.spec.disk_gib = std::max(plan.spec.disk_gib.value_or(usual_disk_gib),
                                number_at(image, "/BlockDeviceMappings/0/Ebs/VolumeSize", 0));
  if (!plan.user.empty()) co_return;
  plan.user = "ec2-user";
  for (const auto& [system, user] :
       Variables{{"ubuntu", "ubuntu"}, {"debian", "admin"}, {"rocky", "rocky"}}) {
    if (contains(lower(plan.ami_name), system)) plan.user = user;
  }
}

Task<> describe_reservation(const Ec2& ec2, LaunchPlan& plan) {
  FleetSpec& spec = plan.spec;
  const Json input = {{"CapacityReservationIds", {spec.reservation}}};
  const Json held = co_await look_up(ec2, "--reservation", "describe-capacity-reservations",
                                     "CapacityReservations", input);
  if (text_at(held, "/InstanceType") != spec.type) {
    throw InputError(format_text("--reservation: it is for {}", text_at(held, "/InstanceType")),
                     "give that as --type");
  }
  spec.zone = text_at(held, "/AvailabilityZone");
  plan.is_capacity_block = text_at(held, "/ReservationType") == "capacity-block";
  if (const auto end = parse_timestamp(text_at(held, "/EndDate")); end && plan.is_capacity_block) {
    const bool is_ultraserver = contains(spec.type, "-gb");
    plan.block_ends_us = *end - std::chrono::microseconds(is_ultraserver ? 60min : 30min).count();
  }
  // Its machines are where they are, so a new group could only keep us from them.
  const std::string group = split(text_at(held, "/PlacementGroupArn"), '/').back();
  if (spec.placement_group.empty())
    spec.placement_group = group.empty() ? no_placement_group : group;
}

Task<> choose_subnets(const Ec2& ec2, LaunchPlan& plan) {
  const FleetSpec& spec = plan.spec;
  Json subnets = Json::array();
  if (spec.subnet.empty()) {
    const Json usual = filters({{"default-for-az", "true"}});
    subnets = co_await ec2.list("describe-subnets", "Subnets", usual);
    if (subnets.empty()) throw InputError("the region has no default VPC", "name a --subnet");
  } else {
    const Json input = {{"SubnetIds", {spec.subnet}}};
    subnets.push_back(co_await look_up(ec2, "--subnet", "describe-subnets", "Subnets", input));
  }
  Json query = filters({{"instance-type", spec.type}});
  query["LocationType"] = "availability-zone";
  const Json offerings =
      co_await ec2.list("describe-instance-type-offerings", "InstanceTypeOfferings", query);
  Strings zones;
  for (const Json& one : offerings) zones.push_back(text_at(one, "/Location"));
  std::ranges::sort(zones);
  for (const Json& subnet : subnets) {
    const std::string zone = text_at(subnet, "/AvailabilityZone");
    if (!contains(zones, zone) || (!spec.zone.empty() && zone != spec.zone)) continue;
    plan.subnets.push_back({text_at(subnet, "/SubnetId"), zone});
    plan.vpc = text_at(subnet, "/VpcId");
  }
  std::ranges::sort(plan.subnets, {}, &Subnet::zone);
  if (!plan.subnets.empty()) co_return;
  throw InputError(format_text("{} is not offered in that zone or subnet", spec.type),
                   zones.empty() ? "try another --region" : "it is in " + join(zones, ", "));
}

void require_end(const LaunchPlan& plan) {
  if (plan.spec.ttl || !plan.fleet.instances.empty() || plan.block_ends_us > 0) return;
  throw InputError("the fleet has no end, and would bill until it is released",
                   "say when its instances are to end, as in --ttl 8h, or give --ttl never");
}

// Where the quota cannot be read, EC2 refuses the addresses before any instance is launched.
Task<> require_address_quota(const Ec2& ec2, const LaunchPlan& plan) {
  const Json input = {{"ServiceCode", "ec2"}, {"QuotaCode", "L-0263D0A3"}};
  Json quota;
  try {
    quota = co_await within(
        20s, ec2.call("get-service-quota", input, RetryPolicy::throttling, "service-quotas"));
  } catch (const Error&) {
    co_return;
  }
  const Json held = co_await ec2.list("describe-addresses", "Addresses", {});
  // Addresses that the account has brought itself do not count.
  const int64_t used = std::ranges::count_if(held, [](const Json& one) {
    return contains(Strings{"", "amazon"}, text_at(one, "/PublicIpv4Pool"));
  });
  const int most = number_at(quota, "/Quota/Value", INT32_MAX);
  if (used + plan.lacking_addresses() <= most) co_return;
  throw InputError(
      format_text("{} needs an Elastic IP for each instance, so {} more, and {} of the {} that the "
                  "account may have in {} are in use",
                  plan.spec.type, plan.lacking_addresses(), used, most, plan.fleet.region),
      "lower --count, use --private, or raise \"EC2-VPC Elastic IPs\" in the Service Quotas "
      "console");
}

Task<> settle_ssh_ranges(const Ec2& ec2, LaunchPlan& plan) {
  FleetSpec& spec = plan.spec;
  if (!spec.security_groups.empty()) co_return;
  if (!plan.fleet.security_group.empty() && plan.fleet.group_vpc != plan.vpc) {
    throw InputError(
        format_text("fleet {} has a security group in {}", spec.name, plan.fleet.group_vpc),
        "release it first with clusterctl ec2 down");
  }
  const bool has_rules = !plan.fleet.instances.empty() && !plan.fleet.security_group.empty();
  if (!spec.ssh_ranges.empty() || has_rules || plan.lacking == 0) co_return;
  if (!spec.is_private) {
    throw InputError("nobody is allowed to log in",
                     "give --ssh-from with your own public address, or your office's range");
  }
  const Json input = {{"VpcIds", {plan.vpc}}};
  const Json vpc = co_await look_up(ec2, "--subnet", "describe-vpcs", "Vpcs", input);
  spec.ssh_ranges = {text_at(vpc, "/CidrBlock")};
}

// Otherwise the launch would take a slip for a resource that is not known yet, and wait for it.
Task<> check_named_resources(const Ec2& ec2, const FleetSpec& spec) {
  const Json key = {{"KeyNames", {spec.key_name}}};
  const Json groups = {{"GroupIds", spec.security_groups}};
  const Json placement = {{"GroupNames", {spec.placement_group}}};
  if (!spec.key_name.empty())
    co_await look_up(ec2, "--key-name", "describe-key-pairs", "KeyPairs", key);
  if (!spec.security_groups.empty()) {
    co_await look_up(ec2, "--security-group", "describe-security-groups", "SecurityGroups", groups);
  }
  if (!spec.placement_group.empty() && spec.placement_group != no_placement_group) {
    co_await look_up(ec2, "--placement-group", "describe-placement-groups", "PlacementGroups",
                     placement);
  }
}

}  // namespace

int64_t LaunchPlan::ends_us() const {
  int64_t own_us = fleet.instances.empty() ? 0 : fleet.instances.front().ends_us;
  if (spec.ttl) {
    own_us = *spec.ttl > 0s ? wall_clock_us() + std::chrono::microseconds(*spec.ttl).count() : 0;
  }
  return own_us == 0 || block_ends_us == 0 ? own_us + block_ends_us
                                           : std::min(own_us, block_ends_us);
}

int64_t LaunchPlan::lacking_addresses() const {
  if (!needs_elastic_addresses()) return 0;
  const int64_t wanted =
      lacking + std::ranges::count(fleet.instances, "", &Instance::public_address);
  return std::max<int64_t>(
      0, wanted - std::ranges::count(fleet.addresses, "", &ElasticAddress::association));
}

Task<LaunchPlan> plan_launch(Variables aws_settings, FleetSpec spec, Ec2Fleet fleet,
                             std::string user) {
  const Ec2 ec2(aws_settings);
  const int lacking = std::max(0, spec.count - static_cast<int>(fleet.instances.size()));
  LaunchPlan plan{
      .spec = spec, .fleet = std::move(fleet), .lacking = lacking, .user = std::move(user)};
  if (!plan.fleet.instances.empty()) {
    inherit_terms(plan.spec, plan.fleet);
    if (plan.user.empty()) plan.user = plan.fleet.instances.front().user;
  }
  if (plan.spec.type.empty())
    throw InputError("no instance type was given", "add one, as in --type p4d.24xlarge");
  if (plan.spec.reservation.empty()) require_end(plan);
  co_await describe_type(ec2, plan);
  if (plan.lacking_addresses() > 0) co_await require_address_quota(ec2, plan);
  if (lacking == 0) co_return plan;
  if (!plan.spec.reservation.empty()) co_await describe_reservation(ec2, plan);
  require_end(plan);
  TaskGroup calls;
  calls.spawn(describe_image(ec2, plan));
  calls.spawn(choose_subnets(ec2, plan));
  calls.spawn(check_named_resources(ec2, spec));
  co_await calls.join();
  co_await settle_ssh_ranges(ec2, plan);
  plan.price = co_await look_up_price(std::move(aws_settings), plan);
  std::string& group = plan.spec.placement_group;
  plan.makes_placement_group = group.empty() && plan.type.can_cluster;
  if (plan.makes_placement_group) group = resource_name(spec.name);
  if (group == no_placement_group) group.clear();
  co_return plan;
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/launch_request.hpp"

#include "clusterctl/cloud/ec2/api.hpp"
#include "clusterctl/cloud/ec2/terms.hpp"
#include "common/model/host_end.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

// As AWS's guide lays them out: one interface with an address, and the EFA devices without.
Json interfaces(const LaunchPlan& plan, const std::string& subnet) {
  Json list = Json::array();
  const auto add = [&](int card, int device, const char* type) {
    list.push_back({{"NetworkCardIndex", card},
                    {"DeviceIndex", device},
                    {"InterfaceType", type},
                    {"SubnetId", subnet},
                    {"Groups", plan.spec.security_groups},
                    {"DeleteOnTermination", true}});
  };
  const InstanceType& type = plan.type;
  add(0, 0, type.efa_devices == 1 ? "efa" : "interface");
  if (type.efa_devices <= 1) {
    list[0]["AssociatePublicIpAddress"] = !plan.spec.is_private;
    return list;
  }
  // Where there are more cards than devices, it is the first card that has none.
  const int first = type.network_cards > type.efa_devices ? 1 : 0;
  for (int card = first; card < first + type.efa_devices; ++card) {
    add(card, card == 0 ? 1 : 0, "efa-only");
  }
  return list;
}

// The instance ends itself, so this machine may be off. cloud-init runs a boothook at every boot,
// before sshd starts. A timer, unlike `shutdown`, bars no login and is not undone by `shutdown -c`.
std::string ending_script(int64_t ends_us) {
  return format_text(R"sh(#cloud-boothook
#!/bin/sh
set -e
umask 022
left=$(({0} - $(date +%s)))
systemd-run --no-block --unit=clusterctl-end --on-active=$((left > 0 ? left : 1)) \
  --timer-property=AccuracySec=1s systemctl poweroff
mkdir -p "$(dirname {1})"
echo {2} >{1}
)sh",
                     ends_us / 1'000'000, host_end_file, timestamp_text(ends_us));
}

Json root_disk(const LaunchPlan& plan) {
  Json disk = {{"VolumeSize", plan.spec.disk_gib.value_or(usual_disk_gib)},
               {"VolumeType", "gp3"},
               {"Encrypted", true},
               {"DeleteOnTermination", true}};
  // GPUs would wait for gp3's baseline of 125 MiB/s. Each MiB/s takes four IOPS.
  if (!plan.type.gpus.empty())
    disk.update({{"Throughput", fast_disk_mib_s}, {"Iops", 4 * fast_disk_mib_s}});
  return disk;
}

}  // namespace

Json launch_request(const LaunchPlan& plan, const Launch& launch) {
  const FleetSpec& spec = plan.spec;
  Variables tags = launch.tags;
  tags.insert({{"Name", spec.name}, {launch_tag, launch.token}, {login_tag, plan.user}});
  if (launch.ends_us > 0) tags[ends_tag] = timestamp_text(launch.ends_us);
  tags.merge(terms_as_tags(spec));
  const Json disk = root_disk(plan);
  Json request = {
      {"ClientToken", launch.token},
      {"ImageId", spec.ami},
      {"InstanceType", spec.type},
      {"MinCount", plan.lacking},
      {"MaxCount", plan.lacking},
      {"KeyName", spec.key_name},
      {"NetworkInterfaces", interfaces(plan, launch.subnet)},
      {"BlockDeviceMappings", Json::array({{{"DeviceName", plan.root_device}, {"Ebs", disk}}})},
      {"MetadataOptions", {{"HttpTokens", "required"}}},
      {"TagSpecifications", tagging({"instance", "volume"}, tags)}};
  if (!spec.placement_group.empty()) request["Placement"]["GroupName"] = spec.placement_group;
  if (!spec.instance_profile.empty()) {
    const bool is_arn = spec.instance_profile.starts_with("arn:");
    request["IamInstanceProfile"][is_arn ? "Arn" : "Name"] = spec.instance_profile;
  }
  if (launch.ends_us > 0) {
    request["UserData"] = ending_script(launch.ends_us);
    request["InstanceInitiatedShutdownBehavior"] = "terminate";
  }
  if (spec.is_spot) {
    Json terms = {{"SpotInstanceType", "one-time"}, {"InstanceInterruptionBehavior", "terminate"}};
    if (!spec.max_price.empty()) terms["MaxPrice"] = spec.max_price;
    request["InstanceMarketOptions"] = {{"MarketType", "spot"}, {"SpotOptions", terms}};
  }
  if (plan.is_capacity_block) request["InstanceMarketOptions"]["MarketType"] = "capacity-block";
  if (!spec.reservation.empty()) {
    request["CapacityReservationSpecification"]["CapacityReservationTarget"]
           ["CapacityReservationId"] = spec.reservation;
  }
  return request;
}

}  // namespace clusterctl

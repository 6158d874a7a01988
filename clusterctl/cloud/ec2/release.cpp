#include "clusterctl/cloud/ec2/release.hpp"

#include <unistd.h>

#include "clusterctl/cloud/ec2/api.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Bare-metal and the largest instances take that long.
constexpr Duration ending_limit = 30min;
constexpr Duration listing_delay = 2min;

Task<Ec2Fleet> end_instances(Provisioning& provisioning, Ec2Fleet fleet) {
  const Ec2 ec2(provisioning.aws_settings);
  const Deadline deadline = after(ending_limit);
  for (Duration pause = 0s; !fleet.instances.empty() || !fleet.ending.empty();
       pause = std::min<Duration>(pause + 2s, 10s)) {
    if (Clock::now() > deadline)
      throw Error("the instances are still shutting down", "run this again");
    Json input = {{"InstanceIds", Json::array()}};
    for (const Instance& one : fleet.instances) input["InstanceIds"].push_back(one.id);
    if (!fleet.instances.empty())
      co_await ec2.call("terminate-instances", input, RetryPolicy::fresh_ids);
    co_await sleep_for(pause);
    fleet = co_await with_current_instances(provisioning.aws_settings, std::move(fleet));
  }
  co_return fleet;
}

// A repeat of the request could provision what the first did not, so this only waits.
Task<Ec2Fleet> await_late_instances(Provisioning& provisioning, Ec2Fleet fleet) {
  if (provisioning.note.unsettled(fleet).empty()) co_return fleet;
  provisioning.tell(
      "an earlier ec2 up was interrupted; waiting for EC2 to list what it may have started");
  for (const Deadline deadline = after(listing_delay);
       !provisioning.note.unsettled(fleet).empty() && Clock::now() < deadline;) {
    co_await sleep_for(2s);
    fleet = co_await with_current_instances(provisioning.aws_settings, std::move(fleet));
  }
  co_return fleet;
}

// It costs nothing, so a failure only warns.
Task<> remove_placement_group(Provisioning& provisioning, std::string name) {
  const Ec2 ec2(provisioning.aws_settings);
  const Json query = filters({{std::string("tag:") + fleet_tag, name}});
  try {
    const Json groups = co_await ec2.list("describe-placement-groups", "PlacementGroups", query);
    for (const Json& group : groups) {
      const Json input = {{"GroupName", text_at(group, "/GroupName")}};
      if (tag_of(group, fleet_tag) != name) continue;
      co_await ec2.call("delete-placement-group", input, RetryPolicy::fresh_ids);
    }
  } catch (const AwsError& error) {
    provisioning.tell(format_text("warning: a placement group may be left: {}", error.what()));
  }
}

}  // namespace

Task<> release(Provisioning& provisioning, Ec2Fleet fleet) {
  const Ec2 ec2(provisioning.aws_settings);
  fleet = co_await await_late_instances(provisioning, std::move(fleet));
  fleet = co_await end_instances(provisioning, std::move(fleet));
  provisioning.note.erase();
  for (const ElasticAddress& address : fleet.addresses) {
    const Json input = {{"AllocationId", address.id}};
    co_await ec2.call("release-address", input, RetryPolicy::fresh_ids);
  }
  provisioning.may_bill = false;
  co_await remove_placement_group(provisioning, fleet.name);
  if (!fleet.key_id.empty()) {
    const Json input = {{"KeyName", resource_name(fleet.name)}};
    co_await ec2.call("delete-key-pair", input);
    ::unlink(expand_home(key_file(fleet.key_id), home_folder()).c_str());
  }
  if (!fleet.security_group.empty()) {
    const Json input = {{"GroupId", fleet.security_group}};
    co_await ec2.call("delete-security-group", input, RetryPolicy::fresh_ids);
  }
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/provision.hpp"

#include <algorithm>

#include "clusterctl/cloud/ec2/api.hpp"
#include "clusterctl/cloud/ec2/launch_request.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration boot_limit = 15min;

bool is_of_one_zone(const AwsError& error) {
  return contains({"InsufficientInstanceCapacity", "Unsupported", "SpotMaxPriceTooLow",
                   "InsufficientFreeAddressesInSubnet"},
                  error.code());
}

// Returns the instances' ids. The note stays unless EC2 has said that it launched nothing.
Task<Strings> send_launch(Provisioning& provisioning, Json request) {
  const Ec2 ec2(provisioning.aws_settings);
  provisioning.note.write(dump_json(request));
  const bool did_bill = std::exchange(provisioning.may_bill, true);
  Json answer;
  try {
    answer = co_await ec2.call("run-instances", std::move(request), RetryPolicy::fresh_ids);
  } catch (const AwsError& error) {
    const bool is_unsure = error.code().empty() || parse_integer(error.code()) ||
                           contains({"InternalError", "InternalFailure", "Unavailable",
                                     "ServiceUnavailable", "ServerInternal"},
                                    error.code());
    if (!is_unsure) provisioning.note.erase();
    provisioning.may_bill = did_bill || is_unsure;
    throw;
  }
  Strings ids;
  for (const Json& one : answer["Instances"]) ids.push_back(text_at(one, "/InstanceId"));
  co_return ids;
}

// Until they are all listed, and none is still starting.
Task<Ec2Fleet> await_instances(Provisioning& provisioning, Ec2Fleet fleet, Strings ids) {
  const Deadline deadline = after(boot_limit);
  const Ec2 ec2(provisioning.aws_settings);
  const Json input = {{"InstanceIds", ids}};
  for (Duration pause = 1s;; pause = std::min<Duration>(pause + 1s, 10s)) {
    fleet = co_await with_current_instances(provisioning.aws_settings, std::move(fleet));
    const auto is_listed = [&](const std::string& id) {
      return std::ranges::count(fleet.instances, id, &Instance::id) > 0;
    };
    if (std::ranges::all_of(ids, is_listed)) {
      provisioning.note.erase();
      if (std::ranges::count(fleet.instances, "pending", &Instance::state) == 0) co_return fleet;
    } else {
      const Json known = co_await ec2.call("describe-instances", input, RetryPolicy::fresh_ids);
      for (const Json& one :
           known.value(Json::json_pointer("/Reservations/0/Instances"), Json::array())) {
        if (!contains(Strings{"shutting-down", "terminated"}, text_at(one, "/State/Name")))
          continue;
        provisioning.note.erase();
        throw Error(format_text("EC2 ended {} as it started: {}", text_at(one, "/InstanceId"),
                                text_at(one, "/StateReason/Message")),
                    "the same command provisions another");
      }
    }
    if (Clock::now() > deadline) {
      throw Error("the instances are still starting", "run the same command again to keep waiting");
    }
    co_await sleep_for(pause);
  }
}

class Provisioner {
public:
  Provisioner(Provisioning& provisioning, LaunchPlan plan)
      : provisioning_(provisioning),
        ec2_(provisioning.aws_settings),
        plan_(std::move(plan)),
        name_(resource_name(plan_.spec.name)),
        tags_{{fleet_tag, plan_.spec.name}, {owner_tag, plan_.fleet.owner}} {}

  Task<Ec2Fleet> run() {
    FleetSpec& spec = plan_.spec;
    const bool has_own_group = !plan_.fleet.security_group.empty();
    if (spec.security_groups.empty() && (plan_.lacking > 0 || has_own_group)) co_await make_group();
    Strings ids;
    if (plan_.lacking > 0) {
      if (spec.key_name.empty()) co_await make_key();
      if (plan_.makes_placement_group) co_await make_placement_group();
      ids = co_await launch_with_addresses();
      provisioning_.tell(
          format_text("waiting for {} to start", counted(std::ssize(ids), "instance")));
    }
    plan_.fleet = co_await await_instances(provisioning_, plan_.fleet, std::move(ids));
    if (plan_.needs_elastic_addresses()) co_await attach_addresses();
    co_return plan_.fleet;
  }

private:
  Task<> make_key() {
    plan_.spec.key_name = name_;
    const auto path_of = [](const std::string& id) {
      return expand_home(key_file(id), home_folder());
    };
    const std::string& old_id = plan_.fleet.key_id;
    if (!old_id.empty() && (is_file(path_of(old_id)) || !plan_.fleet.instances.empty())) co_return;
    Json input = {{"KeyName", name_}};
    // Its private half was lost before any instance had it.
    if (!old_id.empty()) co_await ec2_.call("delete-key-pair", input);
    input.update({{"KeyType", "ed25519"}, {"TagSpecifications", tagging({"key-pair"}, tags_)}});
    const Json key = co_await ec2_.call("create-key-pair", input);
    plan_.fleet.key_id = text_at(key, "/KeyPairId");
    replace_file(path_of(plan_.fleet.key_id), text_at(key, "/KeyMaterial") + "\n");
  }

  Task<> allow(const char* operation, Json permission) {
    const Json input = {{"GroupId", plan_.fleet.security_group},
                        {"IpPermissions", Json::array({permission})}};
    try {
      co_await ec2_.call(operation, input, RetryPolicy::fresh_ids);
    } catch (const AwsError& error) {
      if (error.code() != "InvalidPermission.Duplicate") throw;
    }
  }

  Task<> make_group() {
    std::string& id = plan_.fleet.security_group;
    if (id.empty()) {
      const Json input = {{"GroupName", name_},
                          {"Description", "Made by clusterctl ec2 up"},
                          {"VpcId", plan_.vpc},
                          {"TagSpecifications", tagging({"security-group"}, tags_)}};
      const Json group = co_await ec2_.call("create-security-group", input);
      id = text_at(group, "/GroupId");
    }
    plan_.spec.security_groups = {id};
    TaskGroup rules;
    if (plan_.lacking > 0) {
      // EFA's packets are not IP, so no range lets them out.
      const Json itself = {{"IpProtocol", "-1"},
                           {"UserIdGroupPairs", Json::array({{{"GroupId", id}}})}};
      rules.spawn(allow("authorize-security-group-ingress", itself));
      rules.spawn(allow("authorize-security-group-egress", itself));
    }
    for (const auto& range : plan_.spec.ssh_ranges) {
      rules.spawn(allow("authorize-security-group-ingress",
                        {{"IpProtocol", "tcp"},
                         {"FromPort", 22},
                         {"ToPort", 22},
                         {"IpRanges", Json::array({{{"CidrIp", range}}})}}));
    }
    co_await rules.join();
  }

  Task<> make_placement_group() {
    const Json input = {{"GroupName", name_},
                        {"Strategy", "cluster"},
                        {"TagSpecifications", tagging({"placement-group"}, tags_)}};
    try {
      co_await ec2_.call("create-placement-group", input);
    } catch (const AwsError& error) {
      if (error.code() == "InvalidPlacementGroup.Duplicate") co_return;
      provisioning_.tell(format_text(
          "warning: without a placement group, the network is slower: {}", error.what()));
      plan_.spec.placement_group.clear();
    }
  }

  Task<> allocate_addresses(int64_t wanted) {
    const Json input = {{"Domain", "vpc"}, {"TagSpecifications", tagging({"elastic-ip"}, tags_)}};
    auto& addresses = plan_.fleet.addresses;
    while (std::ranges::count(addresses, "", &ElasticAddress::association) < wanted) {
      provisioning_.may_bill = true;
      const Json made = co_await ec2_.call("allocate-address", input);
      addresses.push_back({text_at(made, "/AllocationId"), text_at(made, "/PublicIp")});
    }
  }

  int64_t unaddressed() const {
    return std::ranges::count(plan_.fleet.instances, "", &Instance::public_address);
  }

  // The addresses come first, since their quota is small, and go again if nothing is launched.
  Task<Strings> launch_with_addresses() {
    std::exception_ptr failure;
    try {
      if (plan_.needs_elastic_addresses())
        co_await allocate_addresses(plan_.lacking + unaddressed());
      co_return co_await launch();
    } catch (const AwsError&) {
      failure = std::current_exception();
    }
    for (const ElasticAddress& address : plan_.fleet.addresses) {
      const Json input = {{"AllocationId", address.id}};
      if (address.association.empty())
        co_await ec2_.call("release-address", input, RetryPolicy::fresh_ids);
    }
    provisioning_.may_bill =
        !plan_.fleet.instances.empty() || !provisioning_.note.unsettled(plan_.fleet).empty();
    std::rethrow_exception(failure);
  }

  Task<Strings> launch() {
    for (size_t i = 0;; ++i) {
      const Subnet& subnet = plan_.subnets[i];
      const Launch terms{to_hex(random_bytes(16)), subnet.id, tags_, plan_.ends_us()};
      try {
        co_return co_await send_launch(provisioning_, launch_request(plan_, terms));
      } catch (const AwsError& error) {
        if (!is_of_one_zone(error) || i + 1 == plan_.subnets.size()) throw;
        provisioning_.tell(
            format_text("{}: {}; trying {}", subnet.zone, error.code(), plan_.subnets[i + 1].zone));
      }
    }
  }

  Task<> attach_addresses() {
    co_await allocate_addresses(unaddressed());
    for (Instance& instance : plan_.fleet.instances) {
      if (!instance.public_address.empty()) continue;
      ElasticAddress& free =
          *std::ranges::find(plan_.fleet.addresses, "", &ElasticAddress::association);
      const Json input = {{"AllocationId", free.id}, {"NetworkInterfaceId", instance.interface}};
      const Json made = co_await ec2_.call("associate-address", input, RetryPolicy::fresh_ids);
      free.association = text_at(made, "/AssociationId");
      instance.public_address = free.address;
    }
  }

  Provisioning& provisioning_;
  Ec2 ec2_;
  LaunchPlan plan_;
  std::string name_;
  Variables tags_;
};

}  // namespace

Task<Ec2Fleet> settle_launch(Provisioning& provisioning, Ec2Fleet fleet) {
  const std::string request = provisioning.note.unsettled(fleet);
  if (request.empty()) co_return fleet;
  provisioning.tell("completing the request of an earlier ec2 up, which was interrupted");
  Strings ids = co_await send_launch(provisioning, parse_json(request));
  co_return co_await await_instances(provisioning, std::move(fleet), std::move(ids));
}

Task<Ec2Fleet> provision(Provisioning& provisioning, LaunchPlan plan) {
  Provisioner provisioner(provisioning, std::move(plan));
  co_return co_await provisioner.run();
}

}  // namespace clusterctl

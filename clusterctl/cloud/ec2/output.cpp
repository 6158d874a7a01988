#include "clusterctl/cloud/ec2/output.hpp"

#include "clusterctl/ui/json_parts.hpp"
#include "common/model/host_end.hpp"
#include "common/os/self.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

Json time_or_null(int64_t time_us) {
  return time_us > 0 ? Json(timestamp_text(time_us)) : Json();
}

Json instance_json(const Instance& one) {
  return {{"id", one.id},
          {"type", one.terms.type},
          {"state", one.state},
          {"zone", one.terms.zone},
          {"spot", one.terms.is_spot},
          {"public_address", text_or_null(one.public_address)},
          {"private_address", text_or_null(one.private_address)},
          {"owner", text_or_null(one.owner)},
          {"launched", time_or_null(one.launched_us)},
          {"ends", time_or_null(one.ends_us)}};
}

Json fleet_fields(const Ec2Fleet& fleet) {
  return {
      {"name", fleet.name},
      {"region", fleet.region},
      {"account", fleet.account},
      {"instances", list_of(fleet.instances, instance_json)},
      {"ending", fleet.ending},
      {"elastic_addresses", list_of(fleet.addresses, [](const auto& one) { return one.address; })},
      {"security_group", text_or_null(fleet.security_group)},
      {"key_pair", text_or_null(fleet.key_id)}};
}

std::string states_of(const Ec2Fleet& fleet) {
  std::map<std::string, int> counts;
  for (const Instance& one : fleet.instances) ++counts[one.state];
  if (!fleet.ending.empty()) counts["ending"] = static_cast<int>(fleet.ending.size());
  Strings parts;
  for (const auto& [state, count] : counts) parts.push_back(format_text("{} {}", count, state));
  return parts.empty() ? "none" : join(parts, ", ");
}

Strings zones_of(const LaunchPlan& plan) {
  Strings zones;
  for (const Subnet& subnet : plan.subnets) zones.push_back(subnet.zone);
  return zones;
}

std::string market_of(const FleetSpec& spec) {
  if (!spec.reservation.empty()) return "reservation " + spec.reservation;
  if (!spec.is_spot) return "on demand";
  return spec.max_price.empty() ? "spot"
                                : format_text("spot, at most ${} an hour each", spec.max_price);
}

std::string ssh_text(const FleetSpec& spec) {
  if (!spec.security_groups.empty()) return "as " + join(spec.security_groups, ", ") + " allows";
  if (contains(spec.ssh_ranges, "0.0.0.0/0")) return "open to the whole internet";
  return spec.ssh_ranges.empty() ? "as before" : "open to " + join(spec.ssh_ranges, ", ");
}

std::string ending_text(const LaunchPlan& plan) {
  const int64_t ends_us = plan.ends_us();
  if (ends_us == 0) return "never by itself: it bills until clusterctl ec2 down";
  return format_text(
      "{}, at {}; jobs are stopped {} minutes before",
      ends_us == plan.block_ends_us ? "with the capacity block"
      : plan.spec.ttl
          ? "by itself after " + duration_text(std::chrono::microseconds(*plan.spec.ttl).count())
          : "with the others",
      timestamp_text(ends_us), stop_before_end.count());
}

std::string price_text(const LaunchPlan& plan) {
  if (!plan.price.dollars) return "not shown: " + plan.price.problem;
  const double hourly = *plan.price.dollars * plan.lacking;
  const double hours = static_cast<double>(plan.ends_us() - wall_clock_us()) / 3.6e9;
  return format_text("${:.2f} an hour{}, or ${:.0f} {}, without disks and traffic", hourly,
                     plan.spec.is_spot ? " at present" : "", hourly * (hours > 0 ? hours : 24),
                     hours > 0 ? "until its end" : "a day");
}

}  // namespace

void show_launch_plan(const Console& console, const LaunchPlan& plan) {
  const FleetSpec& spec = plan.spec;
  std::vector<Row> rows;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) rows.push_back({{label, Colour::bold}, {text}});
  };
  const auto had = std::ssize(plan.fleet.instances);
  add("fleet",
      format_text("{} in {} of account {}{}", spec.name, plan.fleet.region, plan.fleet.account,
                  had > 0 ? ", which has " + counted(had, "instance") : ""));
  add("provision", format_text("{} {}{}, {}", plan.lacking, spec.type,
                               plan.type.gpus.empty() ? "" : " with " + plan.type.gpus + " each",
                               market_of(spec)));
  add("image", format_text("{} ({}), login {}", spec.ami, plan.ami_name, plan.user));
  add("disk",
      format_text("{} GiB each, encrypted{}", spec.disk_gib.value_or(usual_disk_gib),
                  plan.type.gpus.empty() ? "" : format_text(", at {} MiB/s", fast_disk_mib_s)));
  add("zone", join(zones_of(plan), ", or else "));
  add("placement", spec.placement_group);
  add("EFA", plan.type.efa_devices > 0 ? counted(plan.type.efa_devices, "device") + " each" : "");
  add("addresses", spec.is_private                  ? "private only"
                   : plan.needs_elastic_addresses() ? "an Elastic IP each"
                                                    : "a public one each");
  add("SSH", ssh_text(spec));
  add("key pair", spec.key_name.empty() ? resource_name(spec.name) : spec.key_name);
  add("profile", spec.instance_profile);
  add("ends", ending_text(plan));
  add("price", price_text(plan));
  show_table(console, rows, false);
}

void show_fleets(const std::vector<Ec2Fleet>& fleets) {
  std::vector<Row> rows(1);
  for (const char* title :
       {"NAME", "ZONE", "TYPE", "INSTANCES", "ELASTIC IPS", "AGE", "ENDS IN", "OWNER"}) {
    rows[0].push_back({title, Colour::bold});
  }
  const int64_t now = wall_clock_us();
  for (const Ec2Fleet& fleet : fleets) {
    const Instance first =
        fleet.instances.empty() ? Instance{.terms = {.zone = fleet.region}} : fleet.instances[0];
    const bool exists = !first.id.empty();
    rows.push_back({{fleet.name},
                    {first.terms.zone},
                    {first.terms.type + (first.terms.is_spot ? " spot" : "")},
                    {states_of(fleet)},
                    {fleet.addresses.empty() ? "" : std::to_string(fleet.addresses.size())},
                    {exists ? duration_text(std::max<int64_t>(0, now - first.launched_us)) : ""},
                    first.ends_us > now ? Cell{duration_text(first.ends_us - now)}
                                        : Cell{!exists             ? ""
                                               : first.ends_us > 0 ? "overdue"
                                                                   : "never",
                                               Colour::yellow},
                    {fleet.owner}});
  }
  show_table(Console::results(), rows, true);
}

std::string fleet_parts(const Ec2Fleet& fleet) {
  Strings parts;
  if (!fleet.instances.empty()) {
    parts.push_back(format_text("{} {} of {}", fleet.instances.size(),
                                fleet.instances[0].terms.type, fleet.instances[0].owner));
  }
  if (!fleet.addresses.empty()) parts.push_back(counted(std::ssize(fleet.addresses), "Elastic IP"));
  if (!fleet.security_group.empty()) parts.emplace_back("its security group");
  if (!fleet.key_id.empty()) parts.emplace_back("its key pair");
  return parts.empty() ? "nothing that EC2 lists yet" : join(parts, ", ");
}

std::string launch_plan_json(const LaunchPlan& plan) {
  const FleetSpec& spec = plan.spec;
  return document(
      {{"name", spec.name},
       {"region", plan.fleet.region},
       {"type", spec.type},
       {"to_rent", plan.lacking},
       {"ami", text_or_null(spec.ami)},
       {"zones", zones_of(plan)},
       {"efa_devices", plan.type.efa_devices},
       {"placement_group", text_or_null(spec.placement_group)},
       {"ssh_from", spec.ssh_ranges},
       {"ends", time_or_null(plan.ends_us())},
       {"dollars_an_hour_each", plan.price.dollars ? Json(*plan.price.dollars) : Json()}});
}

std::string fleet_json(const Ec2Fleet& fleet, const std::string& hostfile) {
  Json fields = fleet_fields(fleet);
  fields["hostfile"] = text_or_null(hostfile);
  return document(fields);
}

std::string fleets_json(const std::vector<Ec2Fleet>& fleets) {
  return document({{"fleets", list_of(fleets, fleet_fields)}});
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/locate.hpp"

#include <algorithm>
#include <set>

#include "clusterctl/cloud/ec2/api.hpp"
#include "clusterctl/cloud/ec2/fleet_hostfile.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

bool agrees(const Variables& typed, const char* name, const std::string& value) {
  return !typed.contains(name) || typed.at(name) == value;
}

std::vector<FleetRecord> unreleased(std::vector<FleetRecord> records) {
  std::erase_if(records, [](const FleetRecord& one) { return one.is_released; });
  return records;
}

Variables settings_for(Variables typed, std::vector<FleetRecord> records) {
  std::erase_if(records, [&](const auto& one) { return !agrees(typed, "AWS_REGION", one.region); });
  if (records.size() > 1) {
    std::erase_if(records,
                  [&](const auto& one) { return !agrees(typed, "AWS_PROFILE", one.profile); });
  }
  if (records.size() <= 1) return records.empty() ? typed : records[0].completing(typed);
  // Credentials without a profile are whatever the environment has now.
  if (std::ranges::count(records, records[0].region, &FleetRecord::region) == std::ssize(records)) {
    return in_region(std::move(typed), records[0].region);
  }
  Strings places;
  for (const FleetRecord& one : records) places.push_back(place_text(one));
  throw InputError(
      format_text("there is a fleet {} in {}", records[0].name, join(places, ", and in ")),
      "choose one with --region");
}

class FleetLister {
public:
  Task<> look_at(Variables settings) {
    RegionListing found = co_await list_fleets(std::move(settings));
    if (!seen_.emplace(found.region, found.account).second) co_return;
    std::ranges::move(found.fleets, std::back_inserter(listing.fleets));
  }

  Task<> look_for(FleetRecord record, Variables typed) {
    const std::pair place(record.region, record.account);
    std::string why = "these credentials are of another account";
    try {
      if (!seen_.contains(place)) co_await look_at(record.completing(std::move(typed)));
    } catch (const AwsError& error) {
      why = error.what();
    }
    if (seen_.contains(place)) co_return;
    listing.missing.emplace_back(format_text("fleet {} in {} could not be looked at: {}",
                                             record.name, place_text(record), why),
                                 "give its --profile");
  }

  FleetListing listing;

private:
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace

std::string place_text(const FleetRecord& record) {
  return format_text("{} of account {}", record.region, record.account);
}

Task<LocatedFleet> locate_fleet(Variables typed, std::string name, std::string hostfile) {
  const std::vector<FleetRecord> records = read_fleet_records(name);
  const std::vector<FleetRecord> live = unreleased(records);
  if (live.empty() && !typed.contains("AWS_REGION")) {
    typed = in_region(std::move(typed), region_in_hostfile(hostfile, name));
  }
  LocatedFleet located{settings_for(std::move(typed), live)};
  located.fleet = co_await find_fleet(located.aws_settings, name);
  for (const FleetRecord& record : records) {
    if (record.is_at(located.fleet.region, located.fleet.account)) {
      located.record = record;
    } else if (!record.is_released) {
      located.namesakes.push_back(record);
    }
  }
  co_return located;
}

std::string own_fleet_owner() {
  return own_user_name() + "@" + own_hostname();
}

void require_owner(const LocatedFleet& located, const std::string& named_owner) {
  const Ec2Fleet& fleet = located.fleet;
  // A laptop's name may change with its network.
  const auto& record = located.record;
  const bool is_recorded = record && !record->is_released && record->owner == fleet.owner;
  if (is_recorded || contains(Strings{"", own_fleet_owner(), named_owner}, fleet.owner)) return;
  throw InputError(
      format_text("fleet {} in {} belongs to {}", fleet.name, fleet.region, fleet.owner),
      "take another name; if you do mean theirs, add --owner " + shell_quote(fleet.owner));
}

Task<FleetListing> list_known_fleets(Variables typed, bool in_all_regions) {
  std::vector<FleetRecord> records = unreleased(read_fleet_records());
  std::erase_if(records, [&](const FleetRecord& one) {
    return !agrees(typed, "AWS_PROFILE", one.profile) ||
           (!in_all_regions && !agrees(typed, "AWS_REGION", one.region));
  });
  FleetLister lister;
  try {
    Strings regions = {""};
    if (in_all_regions) regions = co_await list_regions(typed);
    // One at a time: each takes six runs of the CLI.
    for (const auto& region : regions) co_await lister.look_at(in_region(typed, region));
  } catch (const AwsError& error) {
    // Whoever always gives --region or --profile may have no default.
    if (records.empty() || in_all_regions || !error.code().empty()) throw;
  }
  typed.erase("AWS_REGION");
  for (const FleetRecord& record : records) co_await lister.look_for(record, typed);
  co_return std::move(lister.listing);
}

}  // namespace clusterctl

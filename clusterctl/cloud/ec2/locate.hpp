// Finding fleets where they were made, and telling whose they are.
#pragma once

#include "clusterctl/cloud/ec2/fleet_record.hpp"

namespace clusterctl {

struct LocatedFleet {
  Variables aws_settings;  // That reach it.
  Ec2Fleet fleet;          // Empty if it is not there.
  std::optional<FleetRecord> record;
  std::vector<FleetRecord> namesakes;  // In other regions or accounts, and not released.
};

// `typed` has the --region and --profile that were given. Throws InputError if those leave a
// choice.
Task<LocatedFleet> locate_fleet(Variables typed, std::string name, std::string hostfile);

std::string own_fleet_owner();
// Throws InputError unless it is this user's, or that of the owner that they named.
void require_owner(const LocatedFleet& located, const std::string& named_owner);

struct FleetListing {
  std::vector<Ec2Fleet> fleets;
  std::vector<Error> missing;  // Recorded fleets that could not be looked at.
};
Task<FleetListing> list_known_fleets(Variables typed, bool in_all_regions);

// "us-west-2 of account 123456789012".
std::string place_text(const FleetRecord& record);

}  // namespace clusterctl

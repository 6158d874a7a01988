// Where this machine has provisioned fleets, so that a wrong default region or profile hides none.
#pragma once

#include "clusterctl/cloud/ec2/resources.hpp"

namespace clusterctl {

struct FleetRecord {
  static constexpr bool is_stored = true;
  int format = 1;
  std::string name;
  std::string region;
  std::string account;
  std::string profile;  // Of the aws CLI; empty for its default credentials.
  std::string owner;
  bool is_released = false;

  bool is_at(const std::string& its_region, const std::string& its_account) const {
    return region == its_region && account == its_account;
  }
  // `typed` with this record's region and profile, where it has none of its own.
  Variables completing(Variables typed) const;
};

// Those of that name, or all. Throws InputError if one cannot be read.
std::vector<FleetRecord> read_fleet_records(const std::string& name = "");
void write_fleet_record(const FleetRecord& record);
FleetRecord record_of(const Ec2Fleet& fleet, const Variables& aws_settings);

}  // namespace clusterctl

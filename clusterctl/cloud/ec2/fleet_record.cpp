#include "clusterctl/cloud/ec2/fleet_record.hpp"

#include "clusterctl/cloud/ec2/api.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<FleetRecord> =
    std::tuple(Key{"format", &FleetRecord::format}, Key{"name", &FleetRecord::name},
               Key{"region", &FleetRecord::region}, Key{"account", &FleetRecord::account},
               Key{"profile", &FleetRecord::profile}, Key{"owner", &FleetRecord::owner},
               Key{"is_released", &FleetRecord::is_released});

namespace {

std::string records_folder() {
  return parent_folder(expand_home(key_file("any"), home_folder()));
}

}  // namespace

Variables FleetRecord::completing(Variables typed) const {
  if (!typed.contains("AWS_REGION")) typed = in_region(std::move(typed), region);
  return with_profile(std::move(typed), profile);
}

std::vector<FleetRecord> read_fleet_records(const std::string& name) {
  std::vector<FleetRecord> records;
  for (const auto& file : list_folder(records_folder())) {
    if (!file.ends_with(".fleet") || !file.starts_with(name)) continue;
    const std::string path = records_folder() + "/" + file;
    FleetRecord record;
    try {
      record = Codec<FleetRecord>::decode(read_file(path).value_or(""));
    } catch (const Error& error) {
      throw InputError(format_text("{} is damaged: {}", path, error.what()),
                       "remove it, and give the fleet's --region");
    }
    if (record.format > FleetRecord().format) {
      throw InputError(path + " was written by a newer clusterctl", "upgrade this one");
    }
    if (name.empty() || record.name == name) records.push_back(std::move(record));
  }
  return records;
}

void write_fleet_record(const FleetRecord& record) {
  const std::string name =
      format_text("{}.{}.{}.fleet", record.name, record.region, record.account);
  replace_file(records_folder() + "/" + split(name, '/').back(),
               Codec<FleetRecord>::encode(record));
}

FleetRecord record_of(const Ec2Fleet& fleet, const Variables& aws_settings) {
  const auto typed = aws_settings.find("AWS_PROFILE");
  const bool has_keys = !variable("AWS_ACCESS_KEY_ID").empty();
  return {.name = fleet.name,
          .region = fleet.region,
          .account = fleet.account,
          .profile = typed != aws_settings.end() ? typed->second
                     : has_keys                  ? ""
                                                 : variable("AWS_PROFILE"),
          .owner = fleet.owner};
}

}  // namespace clusterctl

// The odd one out, among hosts that were evidently bought alike.
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "clusterctl/health/rules/readings.hpp"

namespace clusterctl {
namespace {

struct Property {
  const char* reading;
  const char* label;
  bool only_less_matters;
  const char* fix;
};

const std::vector<Property> properties = {
    {"vbios", "VBIOS", false, "ask the vendor for one version"},
    {"ecc", "ECC mode", false, "set it with nvidia-smi -e, and reboot"},
    {"persistence", "persistence mode", false, "run systemctl enable --now nvidia-persistenced"},
    {"power_limit_w", "GPU power limit, in W,", true, "raise it with nvidia-smi -pl"},
    {"application_mhz", "GPU application clock, in MHz,", true, "reset it with nvidia-smi -rac"},
    {"pcie_width", "narrowest PCIe link", true, "reseat that GPU and its riser"},
    {"nvlinks", "lowest count of NVLinks", true, "reset its GPUs, or reseat the bridge"},
    {"rdma_ports", "count of active RDMA ports", true, "compare ibstat with a peer's"},
    {"rdma_gbps", "total RDMA rate, in Gb/s,", true,
     "compare ibstat with a peer's, and swap that cable"},
    {"rdma_firmware", "RDMA firmware", false, "install one version with mlxfwmanager"},
    {"link_mbps", "link speed, in Mb/s,", true, "swap its cable, and look at the switch's port"},
    {"kernel", "kernel", false, "give all hosts the same version, and reboot"},
    {"system", "system", false, "give all hosts the same version"},
    {"bios", "BIOS", false, "ask the vendor for one version"},
    {"cpus", "count of CPUs", true, "compare lscpu with a peer's: SMT may be off"},
    {"memory_gib", "memory, in GiB,", true, "look for a failed DIMM in the BMC's log"},
    {"nvme_drives", "count of NVMe drives", true, "look for a failed drive in dmesg"},
    {"memlock_kib", "memlock limit, in KiB,", true,
     "run clusterctl bootstrap tuning; sshd needs UsePAM yes"}};

// By more than firmware keeps for itself.
bool is_less(const std::string& value, const std::string& usual) {
  const Count number = parse_integer(value);
  const Count norm = parse_integer(usual);
  return number && (!norm || static_cast<double>(*number) < 0.96 * static_cast<double>(*norm));
}

void compare(const Property& property,
             const std::vector<std::pair<HostReport*, Variables>>& peers) {
  std::vector<Reading> readings;
  for (const auto& [host, values] : peers) {
    if (!values.at(property.reading).empty())
      readings.push_back({host, values.at(property.reading)});
  }
  for (const Outlier& outlier : outliers_of(readings)) {
    // With less agreement than this there is no norm, only variety.
    if (int64_t{3} * outlier.usual_hosts < 2 * std::ssize(readings)) return;
    if (property.only_less_matters && !is_less(outlier.value, outlier.usual)) continue;
    outlier.host->findings.push_back(
        {std::string("peers.") + property.reading, Severity::warn,
         format_text("its {} is {}, where {} like it have {}", property.label, outlier.value,
                     counted(outlier.usual_hosts, "host"), outlier.usual),
         property.fix});
  }
}

}  // namespace

void compare_peers(Reports& reports) {
  std::map<Strings, std::vector<std::pair<HostReport*, Variables>>> alike;
  for (HostReport& report : reports) {
    if (!report.facts) continue;
    Variables values = readings_of(*report.facts);
    const Strings kind = {values["gpu_model"], values["cpu_model"]};
    alike[kind].emplace_back(&report, std::move(values));
  }
  for (const auto& [kind, peers] : alike) {
    for (const Property& property : properties) compare(property, peers);
  }
}

Strings peer_checks() {
  Strings names;
  for (const Property& property : properties)
    names.push_back(std::string("peers.") + property.reading);
  return names;
}

}  // namespace clusterctl

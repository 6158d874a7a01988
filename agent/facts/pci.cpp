#include "agent/facts/pci.hpp"

#include "agent/facts/machine.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

PciCensus count_pci_devices(const std::string& root) {
  constexpr std::string_view nvidia = "0x10de";
  constexpr std::string_view amazon = "0x1d0f";
  constexpr std::string_view first_turing_device = "0x1e00";
  PciCensus census;
  const std::string folder = root + "/sys/bus/pci/devices/";
  for (const auto& device : list_folder(folder)) {
    const auto read = [&](const char* file) { return read_value(folder + device + file); };
    const std::string vendor = read("/vendor");
    if (vendor == nvidia && read("/class").starts_with("0x03")) {
      ++census.gpus;
      census.has_pre_turing_gpu |= read("/device") < first_turing_device;
    }
    if (vendor == nvidia && read("/class").starts_with("0x0680")) ++census.nvswitches;
    if (vendor == amazon && read("/device").starts_with("0xefa")) ++census.efa_devices;
  }
  return census;
}

}  // namespace clusterctl

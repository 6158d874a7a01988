#include "agent/facts/machine.hpp"
#include "agent/health/health.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

std::vector<RdmaPort> read_rdma_ports(const std::string& root) {
  std::vector<RdmaPort> ports;
  const std::string devices = root + "/sys/class/infiniband/";
  for (const auto& device : list_folder(devices)) {
    const std::string folder = devices + device;
    // It is named after its bus address, and calls its link layer unknown.
    const bool is_efa =
        device.starts_with("efa") || read_value(folder + "/device/device").starts_with("0xefa");
    for (const auto& number : list_folder(folder + "/ports")) {
      const auto read = [&](const char* file) {
        return read_value(format_text("{}/ports/{}/{}", folder, number, file));
      };
      ports.push_back({.name = device + "/" + number,
                       .board = read_value(folder + "/board_id"),
                       .firmware = read_value(folder + "/fw_ver"),
                       .link_layer = is_efa ? "EFA" : read("link_layer"),
                       .state = split(read("state"), ' ').back(),
                       .gbps = leading_number(read("rate")).value_or(0),
                       .times_down = leading_number(read("counters/link_downed")).value_or(0),
                       .symbol_errors = leading_number(read("counters/symbol_error")).value_or(0)});
    }
  }
  return ports;
}

}  // namespace clusterctl

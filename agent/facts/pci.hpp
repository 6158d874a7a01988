#pragma once

#include <string>

namespace clusterctl {

// What is on the bus, with or without its driver.
struct PciCensus {
  int gpus = 0;
  int nvswitches = 0;
  int efa_devices = 0;
  bool has_pre_turing_gpu = false;
};

PciCensus count_pci_devices(const std::string& root);

}  // namespace clusterctl

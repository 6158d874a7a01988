#include <map>

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

std::string fix_for_driver_error(const std::string& error) {
  if (contains(error, "version mismatch")) {
    return "the driver was upgraded under the loaded module: reboot";
  }
  if (contains(error, "communicate with the NVIDIA driver")) {
    return "the driver is not loaded: reinstall it for the running kernel, then reboot";
  }
  if (contains(error, "device handle") || contains(error, "GPU is lost")) {
    return "a GPU has fallen off the bus: power-cycle the host";
  }
  return "run nvidia-smi there, and look for Xid lines in dmesg";
}

void check_query(const GpuFacts& gpu, std::vector<Finding>& findings) {
  switch (gpu.query) {
    case GpuQuery::no_tool:
      if (gpu.pci_devices == 0) break;
      findings.push_back({"gpu.driver", Severity::warn,
                          format_text("the PCI bus has {}, but nvidia-smi is not on PATH",
                                      counted(gpu.pci_devices, "NVIDIA GPU")),
                          "install the NVIDIA driver, or put nvidia-smi on PATH"});
      break;
    case GpuQuery::hung:
      findings.push_back(
          {"gpu.hung", Severity::fail, "nvidia-smi hangs: " + gpu.error,
           "a GPU or its driver is stuck: look for Xid lines in dmesg, then reboot"});
      break;
    case GpuQuery::failed:
      findings.push_back({"gpu.driver", Severity::fail, "nvidia-smi failed: " + gpu.error,
                          fix_for_driver_error(gpu.error)});
      break;
    case GpuQuery::answered:
      if (gpu.error.empty()) break;
      findings.push_back({"gpu.driver", Severity::warn, "nvidia-smi answered, but " + gpu.error,
                          fix_for_driver_error(gpu.error)});
      break;
  }
}

}  // namespace

void check_gpus(HostReport& report) {
  const GpuFacts& facts = report.facts->gpu;
  check_query(facts, report.findings);
  for (const auto& gpu : facts.gpus) {
    if (gpu.lost) {
      report.findings.push_back(
          {"gpu.lost", Severity::fail,
           format_text("GPU {} ({}) no longer answers", gpu.index, gpu.bus_id),
           "power-cycle the host; if it happens again, reseat or replace the GPU"});
    } else if (!gpu.memory_mib) {
      report.findings.push_back(
          {"gpu.memory", Severity::skipped,
           format_text("nvidia-smi gives no memory size for GPU {}", gpu.index),
           "give train a --batch-size"});
    }
  }
  // A container sees the whole bus, and only its own GPUs.
  if (report.facts->health.has_systemd && facts.query == GpuQuery::answered &&
      facts.pci_devices > std::ssize(facts.gpus)) {
    report.findings.push_back(
        {"gpu.count", Severity::warn,
         format_text("the driver shows {} of the {} GPUs on its PCI bus", facts.gpus.size(),
                     facts.pci_devices),
         "look for NVRM lines in dmesg, unless the others belong to virtual machines"});
  }
  if (!facts.gpus.empty() && report.slots > std::ssize(facts.gpus)) {
    report.findings.push_back({"gpu.slots", Severity::warn,
                               format_text("the hostfile gives it {} slots, but it has {}",
                                           *report.slots, counted(std::ssize(facts.gpus), "GPU")),
                               "look for a GPU that has dropped out, or correct slots="});
  }
}

// Only hosts with the same model are compared, and only with a majority: a lab of mixed
// workstations has no odd one.
void compare_gpus(Reports& reports) {
  struct Peers {
    std::vector<Reading> counts;
    std::vector<Reading> drivers;
  };
  std::map<std::string, Peers> by_model;
  for (auto& report : reports) {
    if (!report.facts || report.facts->gpu.gpus.empty()) continue;
    const GpuFacts& facts = report.facts->gpu;
    Peers& peers = by_model[facts.gpus.front().name];
    peers.counts.push_back({&report, std::to_string(facts.gpus.size())});
    if (!facts.driver_version.empty()) peers.drivers.push_back({&report, facts.driver_version});
  }
  for (const auto& [model, peers] : by_model) {
    for (const auto& outlier : outliers_of(peers.counts)) {
      if (!outlier.usual_is_majority || std::stoi(outlier.value) > std::stoi(outlier.usual))
        continue;
      outlier.host->findings.push_back(
          {"gpu.count", Severity::warn,
           format_text("it shows {} of the {} GPUs that {} like it have", outlier.value,
                       outlier.usual, counted(outlier.usual_hosts, "host")),
           "compare lspci with nvidia-smi -L there, and look for Xid 79 in dmesg"});
    }
    for (const auto& outlier : outliers_of(peers.drivers)) {
      if (!outlier.usual_is_majority) continue;
      outlier.host->findings.push_back(
          {"gpu.driver_version", Severity::warn,
           format_text("its driver is {}, where {} like it have {}", outlier.value,
                       counted(outlier.usual_hosts, "host"), outlier.usual),
           "install driver " + outlier.usual + " there"});
    }
  }
}

}  // namespace clusterctl

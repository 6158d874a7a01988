#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// Healthy H100s show over a hundred.
constexpr int64_t max_replays = 1000;
constexpr int64_t busy_percent = 50;

const std::string reassign =
    "reseat the GPU and its riser, and check the slot's setting in the BIOS";

// Half the lanes is usual in a cloud, and in a workstation's second slot.
std::string why_narrow(const Gpu& gpu, const HostFacts& facts) {
  const GpuLinks& links = gpu.health.links;
  if (!links.pcie_width || !links.pcie_max_width) return "";
  int64_t wider_siblings = 0;
  for (const Gpu& other : facts.gpu.gpus) {
    if (other.name == gpu.name && other.health.links.pcie_width > links.pcie_width)
      ++wider_siblings;
  }
  const bool is_odd = has_server_gpus(facts) && 2 * wider_siblings > std::ssize(facts.gpu.gpus);
  if (!is_odd && *links.pcie_width > *links.pcie_max_width / 4) return "";
  return format_text("PCIe runs on {} of {} lanes", *links.pcie_width, *links.pcie_max_width);
}

// An idle GPU drops to the first generation to save power.
std::string why_slow(const Gpu& gpu) {
  const GpuLinks& links = gpu.health.links;
  if (gpu.health.use_percent < busy_percent || !links.pcie_generation ||
      links.pcie_generation >= links.pcie_max_generation) {
    return "";
  }
  return format_text("PCIe stays at generation {} of {} under load", *links.pcie_generation,
                     *links.pcie_max_generation);
}

}  // namespace

void check_pcie(HostReport& report) {
  const HostFacts& facts = *report.facts;
  for_each_gpu(report, {"gpu.pcie_width", Severity::warn, "", reassign},
               [&](const Gpu& gpu) { return why_narrow(gpu, facts); });
  for_each_gpu(report, {"gpu.pcie_generation", Severity::warn, "", reassign}, why_slow);
  for_each_gpu(report, {"gpu.pcie_replays", Severity::warn, "", reassign}, [](const Gpu& gpu) {
    const int64_t replays = gpu.health.links.pcie_replays;
    return replays > max_replays
               ? format_text("{} PCIe packets were replayed, above {}", replays, max_replays)
               : "";
  });
  // A virtual machine needs it.
  if (facts.health.is_virtual || facts.gpu.gpus.size() < 2) return;
  const auto& bridges = facts.health.privileged.acs_bridges;
  if (!bridges) {
    report.findings.push_back({"gpu.acs", Severity::skipped,
                               "only root may read the PCI switches' ACS setting",
                               "run check with --sudo"});
  } else if (!bridges->empty()) {
    report.findings.push_back({"gpu.acs", Severity::warn,
                               format_text("ACS routes traffic between GPUs through the CPU, at {}",
                                           join_some(*bridges, ", ", 3)),
                               "turn ACS, or the IOMMU, off in the BIOS"});
  }
}

}  // namespace clusterctl

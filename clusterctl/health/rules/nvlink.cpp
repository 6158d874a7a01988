// NVLink, and the fabric of NVSwitches.
#include <algorithm>

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t max_retries = 5;
constexpr int64_t max_crc_errors = 100;

const std::string reset_board =
    "reset all its GPUs, or reboot; if it stays, have the board checked";
const std::string start_fabric_manager =
    "run systemctl enable --now nvidia-fabricmanager; its version must be the driver's";

// A card may have a bridge or none, but on a board every GPU has the same links.
void check_links(HostReport& report) {
  const std::vector<Gpu>& gpus = report.facts->gpu.gpus;
  int max_up = 0;
  bool is_board = report.facts->health.nvswitches > 0;
  for (const Gpu& gpu : gpus) {
    max_up = std::max(max_up, gpu.health.links.nvlinks_up);
    is_board |= contains(gpu.name, "SXM") || !gpu.health.links.fabric_state.empty();
  }
  // Four GPUs of a cube mesh of eight keep 4, 4, 5 and 5 links.
  const bool is_part_of_mesh = report.facts->health.nvswitches == 0 && gpus.size() < 8 &&
                               max_up < 6 && contains(gpus.empty() ? "" : gpus[0].name, "V100");
  if (is_part_of_mesh) {
    max_up = std::max(0, max_up - 1);
    is_board = false;
  }
  for_each_gpu(report, {"gpu.nvlink", is_board ? Severity::fail : Severity::warn, "", reset_board},
               [&](const Gpu& gpu) {
                 const GpuLinks& links = gpu.health.links;
                 const bool is_short =
                     links.nvlinks_up < max_up && (is_board || links.nvlinks_up > 0) && !gpu.mig;
                 return is_short ? format_text("{} NVLinks are up, where other GPUs have {}",
                                               links.nvlinks_up, max_up)
                                 : "";
               });
  for_each_gpu(report, {"gpu.nvlink", Severity::warn, "", reset_board}, [&](const Gpu& gpu) {
    const GpuLinks& links = gpu.health.links;
    const bool is_short =
        is_board && links.nvlinks_up == max_up && links.nvlinks_down > 0 && !gpu.mig;
    return is_short ? format_text("{} of {} NVLinks are down", links.nvlinks_down,
                                  links.nvlinks_down + max_up)
                    : "";
  });
  for_each_gpu(report, {"gpu.nvlink_errors", Severity::warn, "", reset_board}, [](const Gpu& gpu) {
    const GpuLinks& links = gpu.health.links;
    if (links.nvlink_retries < max_retries && links.nvlink_crc_errors < max_crc_errors)
      return std::string();
    return format_text("NVLink has had {} retries and {} CRC errors, and the limits are {} and {}",
                       links.nvlink_retries, links.nvlink_crc_errors, max_retries, max_crc_errors);
  });
}

void check_fabric_manager(HostReport& report) {
  const HostHealth& health = report.facts->health;
  const bool tells_state = std::ranges::any_of(report.facts->gpu.gpus, [](const Gpu& gpu) {
    return !gpu.health.links.fabric_state.empty();
  });
  if (health.nvswitches > 0 && !tells_state && !health.software.runs_fabric_manager) {
    report.findings.push_back(
        {"gpu.fabric_manager", Severity::warn,
         "it has NVSwitches, but no Fabric Manager is seen running, so CUDA may not start",
         start_fabric_manager});
  }
  const auto& errors = health.privileged.fabric_errors;
  if (!errors) {
    report.findings.push_back({"gpu.fabric_log", Severity::skipped,
                               "only root may read Fabric Manager's log", "run check with --sudo"});
  } else if (!errors->empty()) {
    const auto fatal = std::ranges::find_if(
        *errors, [](const std::string& line) { return contains(line, "NVSwitch fatal"); });
    const bool is_fatal = fatal != errors->end();
    report.findings.push_back({"gpu.fabric_log", is_fatal ? Severity::fail : Severity::warn,
                               "Fabric Manager " + (is_fatal ? *fatal : errors->back()),
                               reset_board});
  }
}

}  // namespace

void check_nvlink(HostReport& report) {
  check_links(report);
  for_each_gpu(
      report, {"gpu.fabric", Severity::fail, "", start_fabric_manager},
      [](const Gpu& gpu) -> std::string {
        const GpuLinks& links = gpu.health.links;
        if (!links.fabric_state.empty() && links.fabric_state != "Completed") {
          return format_text("the fabric's state is '{}', not 'Completed', so CUDA will not start",
                             links.fabric_state);
        }
        const bool has_failed = !links.fabric_status.empty() && links.fabric_status != "Success";
        return has_failed ? format_text("joining the fabric ended with '{}'", links.fabric_status)
                          : "";
      });
  const std::string look = "read Fabric Manager's log, and check the NVLink switches and cables";
  for (const Severity severity : {Severity::fail, Severity::warn}) {
    for_each_gpu(report, {"gpu.fabric", severity, "", look}, [&](const Gpu& gpu) {
      const std::string& health = gpu.health.links.fabric_health;
      const bool is_it = !health.empty() && health != "Healthy" &&
                         (health == "Unhealthy") == (severity == Severity::fail);
      return is_it ? format_text("the fabric's health is '{}'", health) : "";
    });
  }
  if (!report.facts->gpu.gpus.empty()) check_fabric_manager(report);
}

}  // namespace clusterctl

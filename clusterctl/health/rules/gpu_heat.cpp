// Slowdowns and temperatures. A GPU at its power cap is only busy.
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

const std::string cool = "check the fans, the airflow and the heat sink";

std::string why_hot(const Gpu& gpu) {
  const GpuHealth& health = gpu.health;
  if (health.max_celsius > 0 && health.celsius > health.max_celsius) {
    return format_text("{} C, above its own limit of {}", *health.celsius, *health.max_celsius);
  }
  if (health.max_memory_celsius > 0 && health.memory_celsius > health.max_memory_celsius) {
    return format_text("its memory is at {} C, above its own limit of {}", *health.memory_celsius,
                       *health.max_memory_celsius);
  }
  return contains(health.slowdowns, "sw_thermal_slowdown")
             ? "the driver has lowered its clock for heat"
             : "";
}

}  // namespace

void check_gpu_heat(HostReport& report) {
  const auto slowed_by = [](const char* reason, const char* message) {
    return [=](const Gpu& gpu) { return contains(gpu.health.slowdowns, reason) ? message : ""; };
  };
  for_each_gpu(report,
               {"gpu.slowdown", Severity::fail, "",
                "check the power supplies and their cables, and the BMC's log"},
               slowed_by("hw_power_brake_slowdown",
                         "the host's power brake holds the clock at half or less"));
  for_each_gpu(report, {"gpu.slowdown", Severity::fail, "", cool},
               slowed_by("hw_thermal_slowdown", "heat holds the clock at half or less"));
  // By itself, this also shows for a moment when the clock changes.
  for_each_gpu(
      report,
      {"gpu.slowdown", Severity::warn, "", "check again; if it stays, check power and cooling"},
      [](const Gpu& gpu) {
        return gpu.health.slowdowns == Strings{"hw_slowdown"} ? "the hardware has lowered its clock"
                                                              : "";
      });
  for_each_gpu(report, {"gpu.temperature", Severity::warn, "", cool}, why_hot);
}

}  // namespace clusterctl

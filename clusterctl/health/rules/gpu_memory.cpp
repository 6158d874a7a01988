// ECC, remapped rows and retired pages.
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t max_sram_corrections = 10'000;
constexpr int64_t max_dram_corrections = 20'000'000;
constexpr int64_t max_remapped_rows = 512;
constexpr int64_t many_retired_pages = 15;
constexpr int64_t max_retired_pages = 63;

const std::string reset_gpu = "stop its jobs and run nvidia-smi --gpu-reset as root, or reboot";
const std::string replace = "have the GPU replaced; nvidia-bug-report.sh gathers the evidence";

void check_errors(HostReport& report) {
  for_each_gpu(report, {"gpu.ecc", Severity::fail, "", reset_gpu + "; if it recurs, " + replace},
               [](const Gpu& gpu) {
                 const int64_t count = gpu.health.memory.recent_uncorrectable;
                 return count > 0 ? counted(count, "uncorrectable memory error") +
                                        " since the driver was loaded, where 0 is the limit"
                                  : "";
               });
  for_each_gpu(report,
               {"gpu.ecc_history", Severity::warn, "",
                "watch whether the count rises, with check --save and --since"},
               [](const Gpu& gpu) -> std::string {
                 const GpuMemoryHealth& memory = gpu.health.memory;
                 if (memory.sram_correctable > max_sram_corrections) {
                   return format_text("{} corrected SRAM errors, above {}", memory.sram_correctable,
                                      max_sram_corrections);
                 }
                 if (memory.dram_correctable > max_dram_corrections) {
                   return format_text("{} corrected DRAM errors, above {}", memory.dram_correctable,
                                      max_dram_corrections);
                 }
                 if (memory.lifetime_uncorrectable == 0 || memory.recent_uncorrectable > 0)
                   return "";
                 return counted(memory.lifetime_uncorrectable, "uncorrectable memory error") +
                        " in its lifetime, and none recently";
               });
}

std::string why_worn_out(const Gpu& gpu) {
  const GpuMemoryHealth& memory = gpu.health.memory;
  if (memory.remap_failed) return "a bad row of memory could not be remapped";
  if (memory.is_unrepairable) return "its memory cannot be repaired";
  if (memory.past_sram_limit) return "its SRAM errors are past NVIDIA's limit";
  if (memory.remapped_rows >= max_remapped_rows) {
    return format_text("{} rows are remapped, and the limit is {}", memory.remapped_rows,
                       max_remapped_rows);
  }
  if (memory.retired_pages < max_retired_pages) return "";
  return format_text("{} pages are retired, and the limit is {}", memory.retired_pages,
                     max_retired_pages);
}

}  // namespace

void check_gpu_memory(HostReport& report) {
  check_errors(report);
  for_each_gpu(report, {"gpu.worn_out", Severity::fail, "", replace}, why_worn_out);
  for_each_gpu(report, {"gpu.retired_pages", Severity::warn, "", "plan to replace the GPU"},
               [](const Gpu& gpu) {
                 const int64_t pages = gpu.health.memory.retired_pages;
                 return pages >= many_retired_pages && pages < max_retired_pages
                            ? format_text("{} pages are retired, of at most {}", pages,
                                          max_retired_pages)
                            : "";
               });
  for_each_gpu(report, {"gpu.needs_reset", Severity::fail, "", reset_gpu},
               [](const Gpu& gpu) -> std::string {
                 if (gpu.health.memory.awaits_repair)
                   return "bad memory stays in use until a reset";
                 return gpu.health.recovery_action.empty()
                            ? ""
                            : "the driver asks for this: " + gpu.health.recovery_action;
               });
}

}  // namespace clusterctl

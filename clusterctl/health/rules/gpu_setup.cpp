// How the GPUs and their software are set up.
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/each_gpu.hpp"
#include "common/model/cuda.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

void check_modes(HostReport& report) {
  const HostFacts& facts = *report.facts;
  for_each_gpu(
      report,
      {"gpu.mig", Severity::warn, "", "run nvidia-smi -mig 0 as root, unless that is intended"},
      [](const Gpu& gpu) { return gpu.mig ? "split by MIG, which NCCL cannot use" : ""; });
  for_each_gpu(report,
               {"gpu.compute_mode", Severity::warn, "", "run nvidia-smi -c DEFAULT as root"},
               [](const Gpu& gpu) {
                 return gpu.health.compute_mode == "Prohibited" ? "computing is prohibited" : "";
               });
  bool any_has_ecc = false;
  bool any_persists = false;
  for (const Gpu& gpu : facts.gpu.gpus) {
    any_has_ecc |= gpu.health.memory.ecc == "Enabled";
    any_persists |= gpu.health.persistence == "Enabled";
  }
  for_each_gpu(report,
               {"gpu.ecc_mode", Severity::warn, "", "run nvidia-smi -e 1 as root, and reboot"},
               [&](const Gpu& gpu) {
                 const GpuMemoryHealth& memory = gpu.health.memory;
                 if (memory.ecc == "Disabled" && any_has_ecc)
                   return "ECC is off, and on for its other GPUs";
                 return memory.ecc == "Enabled" && memory.pending_ecc == "Disabled"
                            ? "ECC will be off after a reboot"
                            : "";
               });
  // Many sound hosts have it off throughout.
  if (!any_persists) return;
  for_each_gpu(
      report,
      {"gpu.persistence", Severity::warn, "", "run systemctl enable --now nvidia-persistenced"},
      [](const Gpu& gpu) {
        return gpu.health.persistence == "Disabled"
                   ? "persistence is off, and on for its other GPUs"
                   : "";
      });
}

void check_software(HostReport& report) {
  const HostFacts& facts = *report.facts;
  const Software& software = facts.health.software;
  if (software.has_nouveau && facts.gpu.gpus.empty()) {
    report.findings.push_back({"gpu.nouveau", Severity::warn,
                               "the nouveau driver holds a GPU, which CUDA cannot use",
                               "run clusterctl bootstrap nvidia-driver --var reboot=true"});
  }
  if (facts.gpu.gpus.empty()) return;
  if (contains(software.missing_libraries, "libcuda.so.1") ||
      contains(software.missing_libraries, "libnvidia-ml.so.1")) {
    report.findings.push_back({"gpu.libraries", Severity::warn,
                               "the loader does not find both libcuda and libnvidia-ml",
                               "install the driver's compute libraries, and run ldconfig"});
  }
  if (contains(software.forbidden_devices, "/dev/nvidiactl")) {
    report.findings.push_back({"gpu.access", Severity::warn,
                               facts.user + " cannot open /dev/nvidiactl",
                               "add the user to that file's group"});
  }
  if (!software.harmful_variables.empty()) {
    report.findings.push_back(
        {"gpu.variables", Severity::warn,
         format_text("{} is set at login, which slows or hooks every CUDA program",
                     join(software.harmful_variables, " and ")),
         "take it out of the shell's start-up files"});
  }
  if (!facts.health.stuck_processes.empty()) {
    report.findings.push_back(
        {"gpu.stuck_process", Severity::warn,
         join_some(facts.health.stuck_processes, ", ", 3) + " is stuck in the kernel",
         "check again; if it stays, look for Xid lines in dmesg, and reboot"});
  }
  const int cuda = facts.environment.trainer_cuda_major;
  const Count branch = leading_number(facts.gpu.driver_version);
  if (cuda > 0 && branch && *branch < oldest_driver_for(cuda)) {
    report.findings.push_back(
        {"gpu.driver_too_old", Severity::fail,
         format_text("its driver is {}, and the trainer's CUDA {} needs {} or later",
                     facts.gpu.driver_version, cuda, oldest_driver_for(cuda)),
         "run clusterctl bootstrap nvidia-driver --var replace=true"});
  }
}

}  // namespace

void check_gpu_setup(HostReport& report) {
  check_modes(report);
  check_software(report);
}

}  // namespace clusterctl

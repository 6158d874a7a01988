// The lines of a kernel's log that matter to a job, other than Xids.
#pragma once

#include <array>
#include <string_view>

namespace clusterctl {

struct KernelError {
  std::array<std::string_view, 2> words;  // A line holds the first, and after it the second.
  std::string_view check;
  bool fails = false;
  std::string_view fix;
};

inline constexpr auto kernel_errors = std::to_array<KernelError>({
    {{"NVRM:", "fallen off the bus"},
     "gpu.off_the_bus",
     true,
     "power-cycle the host, and have that GPU's slot, power and cooling checked"},
    {{"segfault at", "libnccl"},
     "kernel.nccl_crash",
     false,
     "see which job it was; if it repeats on this host alone, suspect its memory or its NCCL"},
    {{"nvidia-peermem", "ERROR"},
     "kernel.peer_memory",
     false,
     "reload nvidia_peermem while no job runs, or upgrade the driver"},
    {{"soft lockup", "stuck for"},
     "kernel.lockup",
     false,
     "read the trace below it in dmesg, and reboot"},
    {{"nvme nvme", "timeout, reset"}, "kernel.disk", false, "check that drive with nvme smart-log"},
    {{"nvme nvme", "timeout, abort"}, "kernel.disk", false, "check that drive with nvme smart-log"},
    {{"Remounting filesystem read-only", ""},
     "kernel.disk",
     false,
     "check that disk, and run fsck"},
    {{"nfs: server", "not responding"},
     "kernel.nfs",
     false,
     "check that server, and the path to it"},
    {{"mlx5", "High Temperature"}, "kernel.nic", false, "check that card's airflow and its cable"},
    {{"mlx5", "insufficient power"},
     "kernel.nic",
     false,
     "move that card to a slot with more power"},
    {{"Hardware Error", "Machine check"},
     "kernel.machine_check",
     false,
     "read rasdaemon's or the BMC's log"},
});

constexpr const KernelError* kernel_error_in(std::string_view line) {
  for (const KernelError& problem : kernel_errors) {
    const size_t at = line.find(problem.words[0]);
    if (at != line.npos && line.find(problem.words[1], at) != line.npos) return &problem;
  }
  return nullptr;
}

}  // namespace clusterctl

#include "clusterctl/health/rules/report.hpp"

#include <algorithm>
#include "common/text/strings.hpp"

namespace clusterctl {

HostStatus HostReport::status() const {
  const auto has = [this](Severity severity) {
    return std::ranges::find(findings, severity, &Finding::severity) != findings.end();
  };
  if (!facts) return HostStatus::unreachable;
  if (has(Severity::fail)) return HostStatus::fail;
  return has(Severity::warn) ? HostStatus::warn : HostStatus::ok;
}

std::string why_taken(const Gpu& gpu) {
  if (gpu.lost) return "lost";
  if (gpu.mig) return "split by MIG, which NCCL cannot use";
  if (!gpu.hidden_by.empty()) return "left out by the host's " + gpu.hidden_by;
  if (!gpu.reserved_by.empty()) return "held by a clusterctl job of " + gpu.reserved_by;
  if (!gpu.processes.empty()) {
    const GpuProcess& process = gpu.processes.front();
    return format_text("in use by {}{}",
                       process.name.empty() ? "a process" : split(process.name, '/').back(),
                       process.user.empty() ? "" : " (" + process.user + ")");
  }
  // In a container, others' processes are hidden but their memory is not. A desktop takes less.
  constexpr int64_t desktop_mib = 1536;
  if (gpu.used_mib > std::max(desktop_mib, gpu.memory_mib.value_or(0) / 10)) {
    return "in use by a process that nvidia-smi does not name";
  }
  return {};
}

}  // namespace clusterctl

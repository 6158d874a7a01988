#include "agent/facts/gpus.hpp"
#include "agent/facts/machine.hpp"
#include "agent/health/health.hpp"

namespace clusterctl {

Task<Load> sample_load(SampleLoad request) {
  static std::optional<CpuTicks> before;
  if (!before) {
    before = read_cpu_ticks();
    co_await sleep_for(200ms);
  }
  Load load{.memory_mib = memory_mib(""),
            .available_mib = meminfo_mib("", "MemAvailable:").value_or(0)};
  load.gpu = co_await query_gpus(Duration(request.timeout_ms));
  const CpuTicks now = read_cpu_ticks();
  load.cpu_percent = now.busy_percent_since(*before).value_or(0);
  before = now;
  co_return load;
}

}  // namespace clusterctl

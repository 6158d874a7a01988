// The samples of a host's use, beside each runner's record.
#pragma once

#include "common/model/gpu_totals.hpp"
#include "common/model/usage.hpp"

namespace clusterctl {

// On a full disk, the earlier ones stay.
void store_usage(const std::string& folder, const UsageHistory& history, const GpuTotals& totals);

// Both cover every attempt that ran on this host.
std::vector<GpuTotals> read_gpu_totals(const std::string& job_id);
HostUsage read_usage(const ReadUsage& request);

}  // namespace clusterctl

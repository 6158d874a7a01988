// The keys of the samples that a runner stores.
#pragma once

#include "common/model/usage.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<GpuUsage> =
    std::tuple(Key{"percent", &GpuUsage::percent}, Key{"memory_mib", &GpuUsage::memory_mib});

template <>
inline constexpr auto stored_keys<UsageSample> = std::tuple(
    Key{"end_us", &UsageSample::end_us}, Key{"seconds", &UsageSample::seconds},
    Key{"cpu_percent", &UsageSample::cpu_percent}, Key{"memory_mib", &UsageSample::memory_mib},
    Key{"received_rate", &UsageSample::received_rate}, Key{"sent_rate", &UsageSample::sent_rate},
    Key{"gpus", &UsageSample::gpus});

template <>
inline constexpr auto stored_keys<UsageHistory> =
    std::tuple(Key{"format", &UsageHistory::format}, Key{"attempt", &UsageHistory::attempt},
               Key{"host", &UsageHistory::host}, Key{"gpu_indices", &UsageHistory::gpu_indices},
               Key{"samples", &UsageHistory::samples});

}  // namespace clusterctl

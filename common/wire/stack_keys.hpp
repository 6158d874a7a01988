// The keys of the stacks that a runner stores.
#pragma once

#include "common/model/stacks.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<ThreadStack> =
    std::tuple(Key{"pid", &ThreadStack::pid}, Key{"frames", &ThreadStack::frames},
               Key{"activity", &ThreadStack::activity});

template <>
inline constexpr auto stored_keys<PendingCollective> =
    std::tuple(Key{"name", &PendingCollective::name}, Key{"number", &PendingCollective::number},
               Key{"members", &PendingCollective::members});

template <>
inline constexpr auto stored_keys<RankStack> =
    std::tuple(Key{"rank", &RankStack::rank}, Key{"threads", &RankStack::threads},
               Key{"collective", &RankStack::collective}, Key{"problem", &RankStack::problem});

template <>
inline constexpr auto stored_keys<HostStacks> =
    std::tuple(Key{"format", &HostStacks::format}, Key{"ranks", &HostStacks::ranks},
               Key{"nccl_report", &HostStacks::nccl_report});

}  // namespace clusterctl

// The keys of a generation's manifest.
#pragma once

#include "common/model/generation_info.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<GenerationInfo> =
    std::tuple(Key{"format", &GenerationInfo::format}, Key{"attempt", &GenerationInfo::attempt},
               Key{"number", &GenerationInfo::number}, Key{"taken_us", &GenerationInfo::taken_us},
               Key{"files", &GenerationInfo::files}, Key{"bytes", &GenerationInfo::bytes},
               Key{"is_safe", &GenerationInfo::is_safe}, Key{"is_final", &GenerationInfo::is_final},
               Key{"forced_attempt", &GenerationInfo::forced_attempt});

}  // namespace clusterctl

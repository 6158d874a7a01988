// The keys of a bundle's list of packages.
#pragma once

#include "common/model/bundle_requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<Package> =
    std::tuple(Key{"id", &Package::id}, Key{"name", &Package::name},
               Key{"version", &Package::version}, Key{"bytes", &Package::bytes});

template <>
inline constexpr auto stored_keys<Platform> =
    std::tuple(Key{"architecture", &Platform::architecture},
               Key{"glibc_minor", &Platform::glibc_minor}, Key{"cuda", &Platform::cuda});

template <>
inline constexpr auto stored_keys<Bundle> = std::tuple(
    Key{"format", &Bundle::format}, Key{"id", &Bundle::id}, Key{"platform", &Bundle::platform},
    Key{"cuda_major", &Bundle::cuda_major}, Key{"packages", &Bundle::packages});

}  // namespace clusterctl

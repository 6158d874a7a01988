// The keys of a channel, in a job's record and beside its copy.
#pragma once

#include "common/model/channel_requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<DataChannel> =
    std::tuple(Key{"name", &DataChannel::name}, Key{"source", &DataChannel::source},
               Key{"is_piped", &DataChannel::is_piped}, Key{"version", &DataChannel::version},
               Key{"is_sharded", &DataChannel::is_sharded});

template <>
inline constexpr auto stored_keys<ChannelSize> =
    std::tuple(Key{"files", &ChannelSize::files}, Key{"bytes", &ChannelSize::bytes});

template <>
inline constexpr auto stored_keys<ChannelMarker> =
    std::tuple(Key{"format", &ChannelMarker::format}, Key{"size", &ChannelMarker::size});

}  // namespace clusterctl

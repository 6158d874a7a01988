// What a runner may ask of its host service, which is outside any container and has the host's aws.
// Each host call takes a connection of its own.
#pragma once

#include "common/async/message_stream.hpp"
#include "common/model/data_channel.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct ChannelBytes {
  static constexpr std::string_view kind = "channel_bytes";
  std::string attachment;  // Empty at the end.
};

// All of a channel's files, one after the other, in the order of their names.
struct StreamChannel {
  static constexpr std::string_view kind = "stream_channel";
  std::string name;
  Shard slot;
};

// Its reply is `Done` once the folders of the channels are ready for that place in the job.
struct FillChannels {
  static constexpr std::string_view kind = "fill_channels";
  Shard slot;
};

// Its reply is an `EndNotice`, if the host's end comes before the job's.
struct AwaitHostEnd {
  static constexpr std::string_view kind = "await_host_end";
};

// Connects to the shim or to the host service. Throws Error.
std::unique_ptr<MessageStream> call_host(const std::string& socket_name);

}  // namespace clusterctl

#pragma once

#include "agent/job/runner/channel_folders.hpp"
#include "agent/link/host_calls.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {

// The shim's end of its runner's host calls.
class HostService {
public:
  HostService(const StartRunner& start, ChannelFolders& channels)
      : start_(start), channels_(channels) {}

  // Until it is cancelled.
  Task<> serve(AsyncFd& listener);

private:
  Task<> answer(std::unique_ptr<MessageStream> runner);
  Task<> stream(StreamChannel host_call, MessageStream& runner);
  Task<> stream_objects(const DataChannel& channel, Shard shard, MessageStream& runner);
  Tool aws() const;

  const StartRunner& start_;
  ChannelFolders& channels_;
  // Listed once, so that each epoch has the same.
  std::map<std::string, std::vector<S3Object>> objects_;
};

}  // namespace clusterctl

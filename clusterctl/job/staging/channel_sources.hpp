// Where a job's channels come from, as this machine sees them.
#pragma once

#include <functional>

#include "clusterctl/ui/terminal.hpp"
#include "common/model/channel_requests.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {

struct ChannelSource {
  DataChannel channel;
  ChannelSize size;
  std::vector<int64_t> object_bytes;  // Of a sharded one in S3, in the order of their keys.
  std::optional<Source> local;        // Of a folder, or of S3 once it has been copied here.
  std::string loss;  // Why it cannot be read, when a job resumes on what its hosts keep.
};

// Lists each, and notes its version in `channels`. With `upload_to`, a local one is first put below
// that prefix, unless it is there already, and is then taken from there. Throws InputError.
Task<std::vector<ChannelSource>> open_channels(std::vector<DataChannel>& channels,
                                               std::string upload_to, Variables aws_settings,
                                               Teller tell);

// Fills in `local`, for hosts that cannot reach S3 themselves.
Task<> copy_here(ChannelSource& source, Variables aws_settings);

}  // namespace clusterctl

#pragma once

#include "common/async/loop.hpp"
#include "common/model/channel_requests.hpp"

namespace clusterctl {

// Into the folder that `prepare_channel` made. Returns what S3 held against it, and throws Error
// for the rest.
Task<S3Access> download_channel(DownloadChannel request);

}  // namespace clusterctl

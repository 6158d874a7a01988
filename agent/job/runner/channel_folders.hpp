#pragma once

#include <list>

#include "common/async/loop.hpp"
#include "common/model/job_requests.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

// Where this host's ranks find each channel. That is the shared copy, or a view of hard links to
// it: for a shard of a whole copy, and under SageMaker, whose scripts unpack data in their
// channels.
class ChannelFolders {
public:
  // Throws Error if a copy is gone.
  explicit ChannelFolders(const StartRunner& start);
  ChannelFolders(const ChannelFolders&) = delete;
  ChannelFolders& operator=(const ChannelFolders&) = delete;
  ~ChannelFolders();

  // With the channel's name as the target. Piped channels have none.
  const std::vector<Mount>& mounts() const { return mounts_; }
  // A spare learns its shard only when it takes a host's place. Throws Error.
  Task<> fill(Shard slot);

private:
  struct View {
    View(std::string its_copy, const std::string& job_id, bool cuts);

    std::string copy;
    TemporaryFolder folder;
    bool cuts_shard = false;
    bool is_filled = false;
  };

  bool is_writable_;
  std::vector<Mount> mounts_;
  std::list<View> views_;
};

}  // namespace clusterctl

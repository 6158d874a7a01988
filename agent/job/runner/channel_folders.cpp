#include "agent/job/runner/channel_folders.hpp"

#include <unistd.h>

#include "agent/store/channel_store.hpp"
#include "agent/store/removal.hpp"
#include "common/async/thread.hpp"

namespace clusterctl {

ChannelFolders::View::View(std::string its_copy, const std::string& job_id, bool cuts)
    : copy(std::move(its_copy)), folder({make_views_folder(copy, job_id)}), cuts_shard(cuts) {}

ChannelFolders::ChannelFolders(const StartRunner& start)
    : is_writable_(start.job.request.sagemaker) {
  const Shard own{start.index, static_cast<int>(start.job.hosts.size())};
  for (const DataChannel& channel : start.job.request.channels) {
    if (channel.is_piped) continue;
    ChannelPlace copy;
    if (channel.is_sharded) copy = locate_channel(shard_version(channel.version, own));
    const bool cuts_shard = channel.is_sharded && !copy.is_complete;
    if (!copy.is_complete) copy = locate_channel(channel.version);
    if (!copy.is_complete) {
      throw Error(format_text("its copy of channel {} was removed", channel.name),
                  "start the job again");
    }
    if (cuts_shard || is_writable_) {
      copy.folder = views_.emplace_back(copy.folder, start.job.id, cuts_shard).folder.path();
    }
    mounts_.push_back({copy.folder, channel.name, !is_writable_});
  }
}

ChannelFolders::~ChannelFolders() {
  while (!views_.empty()) {
    const std::string folder = views_.back().folder.path();
    open_up(folder);
    views_.pop_back();
    ::rmdir(parent_folder(folder).c_str());
  }
}

Task<> ChannelFolders::fill(Shard slot) {
  for (View& view : views_) {
    if (view.is_filled) continue;
    const std::function<void()> work = [copy = view.copy, folder = view.folder.path(),
                                        shard = view.cuts_shard ? slot : Shard(),
                                        is_writable = is_writable_] {
      link_channel(copy, folder, shard);
      if (!is_writable) make_read_only(folder);
    };
    co_await on_a_thread(work);
    view.is_filled = true;
  }
}

}  // namespace clusterctl

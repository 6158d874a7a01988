#pragma once

#include <list>

#include "clusterctl/ops/copy/broadcast.hpp"

namespace clusterctl {

// The large files and the folders of one play. Each is read once, when a host first needs it.
class SourceCache {
public:
  SourceCache(const Fleet& fleet, bool may_relay) : fleet_(fleet), may_relay_(may_relay) {}

  // `step` tells two uses of one path apart.
  Task<HostCopy> deliver(size_t step, std::string path, size_t host, Session& session,
                         PreparePush request);

  // Of all that hosts have so far been found to lack: the bytes that have arrived, and all.
  std::pair<int64_t, int64_t> progress() const;

private:
  struct CachedSource {
    Semaphore reading{1};
    std::optional<Broadcast> broadcast;
  };

  const Fleet& fleet_;
  bool may_relay_;
  std::map<std::pair<size_t, std::string>, CachedSource> source_cache_;
  std::list<HostCopy> copies_;
};

}  // namespace clusterctl

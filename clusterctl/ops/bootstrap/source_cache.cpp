#include "clusterctl/ops/bootstrap/source_cache.hpp"

namespace clusterctl {

Task<HostCopy> SourceCache::deliver(size_t step, std::string path, size_t host, Session& session,
                                    PreparePush request) {
  CachedSource& cached_source = source_cache_[{step, path}];
  {
    const auto turn = co_await cached_source.reading.acquire();
    if (!cached_source.broadcast) {
      Source source = co_await read_source(Strings(1, path));
      cached_source.broadcast.emplace(fleet_, std::move(source), may_relay_);
    }
  }
  request.goes_inside = means_content(path);
  HostCopy& copy = copies_.emplace_back();
  co_await cached_source.broadcast->deliver(host, session, std::move(request), copy);
  co_return copy;
}

std::pair<int64_t, int64_t> SourceCache::progress() const {
  std::pair<int64_t, int64_t> sum;
  for (const HostCopy& copy : copies_) {
    sum.first += copy.received_bytes;
    sum.second += copy.expected_bytes();
  }
  return sum;
}

}  // namespace clusterctl

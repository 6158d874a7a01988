#include "agent/ranks/gpu_hold.hpp"

#include <algorithm>

#include "agent/link/local_socket.hpp"
#include "common/async/sockets.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Others connect to learn who holds the name, and their connections must not pile up.
Task<> hold(std::unique_ptr<Watched> name) {
  while (true) co_await accept_from(*name);
}

}  // namespace

void GpuHold::take(const Strings& uuids) {
  for (const auto& uuid : uuids) {
    if (held_.contains(uuid)) continue;
    auto name = claim_name(gpu_socket_name(uuid));
    if (!name) {
      const auto holder = holder_of(gpu_socket_name(uuid));
      throw Error(compose("{} was just taken by a job of {}", uuid,
                          holder ? user_name(*holder) : "another user"),
                  "start the job again, and it will be planned around that GPU");
    }
    held_.insert(uuid);
    holders_.spawn(hold(std::move(name)));
  }
}

void GpuHold::require_usable(const Strings& uuids, const GpuFacts& facts) const {
  if (facts.query != GpuQuery::answered) throw Error("nvidia-smi fails: " + facts.error);
  for (const auto& uuid : uuids) {
    const auto gpu = std::ranges::find(facts.gpus, uuid, &Gpu::uuid);
    if (gpu == facts.gpus.end() || gpu->lost) throw Error(uuid + " no longer answers");
    if (!held_.contains(uuid) && (!gpu->reserved_by.empty() || !gpu->processes.empty())) {
      throw Error(uuid + " is in use");
    }
  }
}

}  // namespace clusterctl

#include "agent/job/runner/gpu_reservation.hpp"

#include <algorithm>

#include "agent/link/local_socket.hpp"
#include "common/model/job_requests.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

void GpuReservation::take(const Strings& uuids) {
  for (const auto& uuid : uuids) {
    if (held_.contains(uuid)) continue;
    auto name = claim_name(gpu_socket_name(uuid));
    if (!name) {
      const auto holder = holder_of(gpu_socket_name(uuid));
      throw Error(format_text("{} {} {}", uuid, gpu_race_words,
                              holder ? user_name(*holder) : "another user"),
                  "start the job again, and it will be planned around that GPU");
    }
    held_.insert(uuid);
    holders_.spawn(hold_name(std::move(name)));
  }
}

void GpuReservation::require_usable(const Strings& uuids, const GpuFacts& facts) const {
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

#include "clusterctl/job/inspect/rank_host.hpp"

#include "common/text/error.hpp"

namespace clusterctl {

RankHost find_rank_host(const JobView& job, int rank) {
  for (int index = 0; index < std::ssize(job.job.hosts); ++index) {
    const JobHost& host = job.job.hosts[index];
    if (rank < host.first_rank || rank >= host.first_rank + host.ranks) continue;
    if (const auto place = job.places.at(index)) return {index, *place};
    throw InputError(format_text("rank {} is on {}, which is not among the hosts", rank, host.name),
                     "use the hostfile that the job was started with");
  }
  throw InputError(format_text("--rank: job {} has no rank {}", job.job.id, rank),
                   format_text("its ranks are 0 to {}", job.job.ranks() - 1));
}

}  // namespace clusterctl

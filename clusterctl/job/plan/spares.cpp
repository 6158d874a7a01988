#include "clusterctl/job/plan/spares.hpp"

#include <algorithm>
#include <set>

#include "clusterctl/health/rules/fast_network.hpp"
#include "clusterctl/job/plan/nccl.hpp"

namespace clusterctl {
namespace {

bool is_ready(const HostReport& report, const Placement& job) {
  const auto hinders = [&](const Finding& finding) {
    return (finding.severity == Severity::fail || finding.blocks_job) &&
           (job.on_gpus || !finding.check.starts_with("gpu."));
  };
  if (!report.facts || std::ranges::any_of(report.findings, hinders)) return false;
  const std::string network = shared_fast_network(job);
  if (!network.empty() && fast_network_of(report.facts->health) != network) return false;
  const EnvironmentFacts& environment = report.facts->environment;
  const EnvironmentFacts& first = job.reports.front().facts->environment;
  if (first.image && environment.image && first.image->content != environment.image->content)
    return false;
  if (first.program && environment.program &&
      first.program->script_hash != environment.program->script_hash)
    return false;
  const bool is_mpi_unknown = environment.lacks_bundle || first.lacks_bundle;
  return (is_mpi_unknown || environment.mpi_version == first.mpi_version) &&
         !(job.on_gpus && environment.trainer_has_cuda == false);
}

std::set<std::string> machines_of(const Placement& job) {
  std::set<std::string> machines;
  for (const HostReport& report : job.reports) machines.insert(report.facts->machine_id);
  return machines;
}

}  // namespace

bool may_move_ranks(const Placement& job, const JobRequest& request) {
  return job.shares.size() > 1 &&
         (!request.uses_mpi() || machines_of(job).size() == job.shares.size());
}

Placement choose_spares(const Reports& reports, const Placement& job, const JobRequest& request) {
  Placement spares{.on_gpus = job.on_gpus};
  if (!may_move_ranks(job, request)) return spares;
  std::set<std::string> machines = machines_of(job);

  const auto size_of = [&](const Share& share) {
    return job.on_gpus ? static_cast<int>(share.gpus.size()) : share.ranks;
  };
  const auto [least, most] = std::ranges::minmax(job.shares, {}, size_of);
  for (size_t host = 0; host < reports.size(); ++host) {
    const HostReport& report = reports[host];
    if (std::ssize(spares.shares) == request.max_restarts) break;
    if (std::ranges::count(job.shares, host, &Share::host) > 0 || !is_ready(report, job) ||
        (request.uses_mpi() && machines.contains(report.facts->machine_id))) {
      continue;
    }
    Share share{.host = host, .ranks = std::min(most.ranks, report.slots.value_or(most.ranks))};
    if (job.on_gpus) {
      share.gpus = usable_gpus(report, request);
      share.gpus.resize(std::min(share.gpus.size(), most.gpus.size()));
      share.ranks = std::min(most.ranks, size_of(share));
    }
    if (size_of(share) < size_of(least)) continue;
    machines.insert(report.facts->machine_id);
    spares.add(std::move(share), report);
  }
  return spares;
}

}  // namespace clusterctl

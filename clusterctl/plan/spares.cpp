#include "clusterctl/plan/spares.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace clusterctl {
namespace {

bool is_ready(const HostReport& report, const Placement& job) {
  const auto hinders = [&](const Finding& finding) {
    return (finding.severity == Severity::fail || finding.blocks_job) &&
           (job.on_gpus || !finding.check.starts_with("gpu."));
  };
  if (!report.facts || std::ranges::any_of(report.findings, hinders)) return false;
  const EnvironmentFacts& environment = report.facts->environment;
  return environment.mpi_version == job.reports.front().facts->environment.mpi_version &&
         !(job.on_gpus && environment.trainer_has_cuda == false);
}

}  // namespace

Placement choose_spares(const Reports& reports, const Placement& job, const JobRequest& request) {
  Placement spares{.on_gpus = job.on_gpus};
  std::set<std::string> machines;
  for (const HostReport& report : job.reports) machines.insert(report.facts->machine_id);
  // The first host cannot be replaced, nor can one of two logins that Open MPI takes for one node.
  const bool shares_nodes = request.uses_mpi() && machines.size() < job.shares.size();
  if (job.shares.size() < 2 || shares_nodes) return spares;

  const auto size_of = [&](const Share& share) {
    return job.on_gpus ? static_cast<int>(share.gpus.size()) : share.ranks;
  };
  const auto [least, most] = std::ranges::minmax(std::span(job.shares).subspan(1), {}, size_of);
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

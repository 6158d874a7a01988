#include "clusterctl/results/resume.hpp"

#include <algorithm>

#include "common/folders/log_folder.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {
namespace {

const std::string clear_log = "--clear-log";

// The hosts that wrote checkpoints and that cannot be asked for them now.
Strings absent_writers(const Fleet& fleet, const Job& job, const Holdings& holdings) {
  Strings absent;
  for (int i = 0; i < std::min<int64_t>(checkpoint_copies, std::ssize(job.hosts)); ++i) {
    const std::string& name = job.hosts[i].name;
    const bool told_of_files = std::ranges::any_of(
        holdings.files, [&](const HeldFile& held) { return fleet.host(held.host).label == name; });
    if (!told_of_files) absent.push_back(name);
  }
  return absent;
}

}  // namespace

JobRequest request_to_resume(const JobView& earlier, const JobRequest& changes) {
  const std::string& id = earlier.job.id;
  if (earlier.job.hosts.empty()) {
    throw Error(compose("every record of job {} is damaged", id), "start a new job with train");
  }
  if (!has_ended(earlier.status.state)) {
    throw InputError(compose("job {} is still {}", id, name_of(earlier.status.state)),
                     "follow it with clusterctl tail, or stop it first");
  }
  const bool afresh = changes.trainer_options.contains(clear_log);
  if (afresh && !earlier.job.request.runs_trainer()) {
    throw InputError("--clear-log is only for jobs of train", "launch a new job instead");
  }
  if (earlier.status.state == JobState::succeeded && !afresh) {
    throw InputError(compose("job {} has succeeded, so there is nothing to resume", id),
                     "get its results with clusterctl fetch, or run it afresh with --clear-log");
  }
  JobRequest request = earlier.job.request;
  request.trainer_options.erase(clear_log);
  if (afresh) request.trainer_options[clear_log];
  if (changes.gpus || changes.procs) {
    request.gpus = changes.gpus;
    request.procs = changes.procs;
  }
  if (!changes.env_files.empty()) request.env_files = changes.env_files;
  return request;
}

std::vector<SilentHost> silent_among(const Reports& reports) {
  std::vector<SilentHost> silent;
  for (const HostReport& report : reports) {
    if (report.facts) continue;
    silent.push_back({report.name, report.findings.at(0).message, report.findings.at(0).fix});
  }
  return silent;
}

std::vector<size_t> answering_hosts(const Reports& reports, const JobView& earlier) {
  std::vector<size_t> hosts;
  for (size_t host = 0; host < reports.size(); ++host) {
    if (reports[host].facts) hosts.push_back(host);
  }
  std::ranges::stable_partition(
      hosts, [&](size_t host) { return std::ranges::count(earlier.places, host) > 0; });
  return hosts;
}

StartingPoint outputs_starting_point(const Job& earlier, const Placement& placement) {
  const std::string& before = earlier.hosts.front().name;
  if (placement.reports.empty() || placement.reports.front().name == before) {
    return {false, {"start", "with its files as it left them", ""}};
  }
  return {false,
          {"start", "without the files that only " + before + " had",
           "rank 0 is now on " + placement.reports.front().name}};
}

StartingPoint starting_point(const Fleet& fleet, const Job& earlier, const Holdings& holdings,
                             const Placement& placement, const JobRequest& request) {
  if (request.trainer_options.contains(clear_log)) return {false, {"start", "afresh", "as asked"}};
  const std::vector<HeldFile> checkpoints = holdings.of_kind(FileKind::optimizer);
  if (checkpoints.empty()) {
    const Strings absent = absent_writers(fleet, earlier, holdings);
    if (absent.empty()) return {false, {"start", "afresh", "the job saved no checkpoint"}};
    throw Error(
        compose("no checkpoint of job {} was found, but {} may have one", earlier.id,
                join(absent, " or ")),
        "bring that host back and name it in the hostfile, or start afresh with --clear-log");
  }

  const int64_t step = checkpoints.front().file.number;
  for (const HeldFile& held : checkpoints) {
    if (held.file.number < step) break;
    if (std::ranges::count(placement.shares, held.host, &Share::host) == 0) continue;
    return {true,
            {"start", compose("step {}, from {}", step, fleet.host(held.host).label),
             "the newest checkpoint; an older one serves if it is damaged"}};
  }
  const std::string& holder = fleet.host(checkpoints.front().host).label;
  throw Error(
      compose("the newest checkpoint, of step {}, is on {}, which has no room for the job", step,
              holder),
      compose("free or mend that host, or leave it out with -x {} to go on from an older one",
              shell_quote(holder)));
}

}  // namespace clusterctl

#include "clusterctl/job/artifacts/resume.hpp"

#include <algorithm>

#include "clusterctl/job/plan/launchers.hpp"
#include "clusterctl/job/plan/program.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {
namespace {

const std::string clear_log = "--clear-log";

}  // namespace

JobRequest request_to_resume(const JobView& earlier, const JobRequest& changes) {
  const std::string& id = earlier.job.id;
  if (earlier.job.hosts.empty()) {
    throw Error(format_text("every record of job {} is damaged", id), "start a new job with train");
  }
  if (!has_ended(earlier.status.state) && earlier.status.state != JobState::unknown) {
    throw InputError(format_text("job {} is still {}", id, name_of(earlier.status.state)),
                     "follow it with clusterctl tail, or stop it first");
  }
  const bool from_scratch = changes.trainer_options.contains(clear_log);
  if (from_scratch && !earlier.job.request.runs_trainer()) {
    throw InputError("--clear-log is only for jobs of train", "launch a new job instead");
  }
  const bool is_other_work = !changes.program.empty() || !changes.workdir.empty();
  if (earlier.job.request.runs_trainer() &&
      (is_other_work || !changes.unsynced.empty() || !changes.requirements.empty() ||
       !changes.hub_models.empty())) {
    throw InputError(
        "a command, --workdir, --no-sync, --requirements and --hf-model are only for "
        "jobs of launch",
        "leave them out");
  }
  if (earlier.status.state == JobState::succeeded && !from_scratch && !is_other_work) {
    throw InputError(
        format_text("job {} has succeeded, so there is nothing to resume", id),
        "get its results with clusterctl fetch, or run it from scratch with --clear-log");
  }
  JobRequest request = earlier.job.request;
  request.trainer_options.erase(clear_log);
  if (from_scratch) request.trainer_options[clear_log];
  if (changes.gpus || changes.procs) {
    request.gpus = changes.gpus;
    request.procs = changes.procs;
    request.min_size = changes.min_size;
  }
  if (!changes.env_files.empty()) request.env_files = changes.env_files;
  if (!changes.workdir.empty()) request.workdir = changes.workdir;
  if (!changes.requirements.empty()) request.requirements = changes.requirements;
  if (!changes.hub_models.empty()) request.hub_models = changes.hub_models;
  if (!changes.image.empty()) {
    if (request.image.empty())
      throw InputError("--image: the job has run without one", "leave it out");
    request.image = changes.image;
    request.image_content.clear();
  }
  for (const auto& check : changes.rules.ignored) {
    if (!contains(request.rules.ignored, check)) request.rules.ignored.push_back(check);
  }
  if (!changes.program.empty()) {
    request.program = changes.program;
    if (request.sagemaker) add_interpreter(request.program);
    settle_launcher(request);
  }
  request.unsynced.insert(request.unsynced.end(), changes.unsynced.begin(), changes.unsynced.end());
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

void add_output_record(const Fleet& fleet, const JobRecord& record, JobSearch& search) {
  LaterAttempt last{.attempt = record.job.attempt};
  for (const JobHost& host : record.job.hosts) last.hosts.push_back(host.name);
  if (search.jobs.empty()) {
    const HostRecord host_record{
        .view = {.job_id = record.job.id, .attempt = last.attempt, .record = record}};
    search.jobs = view_jobs({host_record}, fleet.labels(), {});
    search.jobs.front().status = {.state = JobState::lost};
  } else if (const JobView& job = search.jobs.front();
             last.attempt <= (job.later ? job.later->attempt : job.job.attempt)) {
    return;
  }
  search.jobs.front().later = last;
}

}  // namespace clusterctl

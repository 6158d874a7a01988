// ps, status, wait and stop.
#include "clusterctl/render/jobs.hpp"

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/commands/supplies.hpp"
#include "clusterctl/jobs/watch.hpp"
#include "clusterctl/render/json.hpp"

namespace clusterctl {
namespace {

constexpr int usual_listing = 20;

Task<JobView> find_named_job(Fleet& fleet, const Flags& flags) {
  JobSearch search = co_await find_job(fleet, flags.job);
  show_gaps(search);
  co_return std::move(search.jobs.front());
}

void show(const JobView& job, const Flags& flags) {
  if (flags.json) {
    Console::results().write(status_json(job));
  } else {
    show_status(Console::results(), job);
  }
}

}  // namespace

Task<int> run_ps(Fleet& fleet, const Flags& flags) {
  const JobSearch search = co_await list_jobs(fleet, flags.all ? 0 : usual_listing);
  show_gaps(search);
  const bool nobody_answered = search.silent.size() == fleet.size();
  if (flags.json) {
    Console::results().write(jobs_json(search));
  } else if (!search.jobs.empty()) {
    show_jobs(search.jobs);
  } else if (!nobody_answered) {
    Console::messages().line("no jobs");
  }
  co_return nobody_answered ? exit_failure : exit_success;
}

Task<int> run_status(Fleet& fleet, const Flags& flags) {
  const JobView job = co_await find_named_job(fleet, flags);
  show(job, flags);
  const JobState state = job.status.state;
  co_return state == JobState::failed || state == JobState::lost ? exit_failure : exit_success;
}

Task<int> run_wait(Fleet& fleet, const Flags& flags) {
  JobView job = co_await find_named_job(fleet, flags);
  if (job.has_processes || !has_ended(job.status.state)) {
    std::optional<JobView> ended;
    co_await relay_during(store_result(wait_until_gone(fleet, job), ended), fleet, job);
    job = std::move(*ended);
  }
  show(job, flags);
  const bool is_whole = co_await conclude_output(fleet, job);
  co_return (job.status.state == JobState::succeeded && is_whole) ? exit_success : exit_failure;
}

Task<int> run_stop(Fleet& fleet, const Flags& flags) {
  JobView job = co_await find_named_job(fleet, flags);
  if (!job.has_processes && has_ended(job.status.state)) {
    Console::messages().line("the job had already ended");
  } else if (!flags.dry_run) {
    job = co_await stop_job(fleet, job, flags.grace);
    co_await conclude_output(fleet, job);
  }
  show(job, flags);
  co_return exit_success;
}

}  // namespace clusterctl

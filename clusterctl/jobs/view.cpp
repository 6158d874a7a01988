#include "clusterctl/jobs/view.hpp"

#include <algorithm>
#include <set>

namespace clusterctl {
namespace {

using Sightings = std::vector<const Sighting*>;

// Higher is more to be believed. A keeper says "lost" whenever it alone is cut off.
int authority(const RecordView& view) {
  const JobState state = view.record->status.state;
  const bool of_supervisor = view.record->index == supervisor_index;
  if (has_ended(state) && state != JobState::lost) return of_supervisor ? 5 : 4;
  if (view.alive && state != JobState::lost) return of_supervisor ? 3 : 2;
  return state == JobState::lost ? 1 : 0;
}

JobStatus status_of(const JobView& job, const Sightings& sightings) {
  const RecordView& best = std::ranges::max(sightings, {}, [](const Sighting* one) {
                             return authority(one->view);
                           })->view;
  if (authority(best) > 0 || !job.confirmed) return best.record->status;
  const Cause cause{
      .host = job.job.hosts.front().name,
      .message = "the job's supervisor is gone, and left no result",
      .fix = "see whether that host was restarted, or killed the user's processes at logout"};
  return {JobState::lost, cause, {}};
}

// By the job's own name for the host where possible: two logins that share a home and a host name
// both take every record for their own.
void find_places(JobView& job, const Sightings& sightings,
                 const std::map<std::string, size_t>& place_of) {
  for (const auto& host : job.job.hosts) {
    const auto named = place_of.find(host.name);
    job.places.push_back(named != place_of.end() ? std::optional(named->second) : std::nullopt);
  }
  for (const Sighting* one : sightings) {
    const int index = std::max(0, one->view.record->index);
    if (one->view.local && index < std::ssize(job.places) && !job.places[index]) {
      job.places[index] = one->host;
    }
  }
}

JobView view_job(const std::string& id, Sightings sightings,
                 const std::map<std::string, size_t>& place_of) {
  const RecordView& last =
      std::ranges::max(sightings, {}, [](const Sighting* one) { return one->view.attempt; })->view;
  std::erase_if(sightings, [&](const Sighting* one) { return one->view.attempt < last.attempt; });
  JobView job{.job = {.id = id, .attempt = last.attempt},
              .status = {.state = JobState::lost},
              .started_us = last.touched_us};
  for (const Sighting* one : sightings) {
    const bool told = std::ranges::any_of(
        job.damage, [&](const auto& line) { return line.ends_with(one->view.damage); });
    if (!one->view.record && !told) job.damage.push_back(one->host_name + ": " + one->view.damage);
  }
  std::erase_if(sightings, [](const Sighting* one) {
    return !one->view.record || one->view.record->job.hosts.empty();
  });
  if (sightings.empty()) return job;

  job.job = sightings.front()->view.record->job;
  job.started_us = job.job.created_us;
  std::set<int> ranks_seen;
  for (const Sighting* one : sightings) {
    job.has_processes |= one->view.alive;
    job.confirmed |= one->view.local;
    if (one->view.progress) job.progress = one->view.progress;
    for (const auto& end : one->view.record->rank_ends) {
      if (ranks_seen.insert(end.rank).second) job.rank_ends.push_back(end);
    }
  }
  std::ranges::sort(job.rank_ends, {}, &RankEnd::rank);
  job.status = status_of(job, sightings);
  find_places(job, sightings, place_of);
  return job;
}

}  // namespace

bool is_job_id(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::vector<JobView> view_jobs(const std::vector<Sighting>& sightings, const Strings& host_names) {
  std::map<std::string, size_t> place_of;
  for (size_t i = 0; i < host_names.size(); ++i) place_of[host_names[i]] = i;
  std::map<std::string, Sightings> by_id;
  for (const auto& sighting : sightings) by_id[sighting.view.job_id].push_back(&sighting);

  std::vector<JobView> jobs;
  for (const auto& [id, of_job] : by_id) jobs.push_back(view_job(id, of_job, place_of));
  std::ranges::sort(jobs, std::greater<>(), &JobView::started_us);
  return jobs;
}

}  // namespace clusterctl

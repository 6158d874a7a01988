#include "clusterctl/jobs/start.hpp"

#include <ctime>

#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// A keeper answers once it has reached the supervisor, which it tries for less than this.
constexpr Duration start_limit = 25s;
constexpr size_t secret_bytes = 16;

Task<> start_keeper(Fleet& fleet, size_t host, StartKeeper request, std::optional<Cause>& failure) {
  try {
    co_await fleet.ask(host, request, start_limit);
  } catch (const Error& error) {
    if (failure) co_return;
    failure = Cause{.host = fleet.host(host).label, .message = error.what(), .fix = error.fix()};
  }
}

}  // namespace

Job new_job(const Plan& plan) {
  Job job{.name = plan.request.name,
          .created_us = wall_clock_us(),
          .command = plan.command,
          .request = plan.request};
  // In UTC, so that ids sort by age wherever they were made.
  const time_t seconds = job.created_us / 1'000'000;
  tm utc{};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%y%m%d-%H%M%S-", ::gmtime_r(&seconds, &utc));
  job.id = stamp + to_hex(random_bytes(2));
  for (const auto& host : plan.hosts) job.hosts.push_back(host.ranks);
  return job;
}

Job next_attempt(const Plan& plan, const Job& earlier) {
  Job job = new_job(plan);
  job.id = earlier.id;
  job.attempt = earlier.attempt + 1;
  return job;
}

Task<> start_job(Fleet& fleet, const Plan& plan, const Job& job) {
  const PlannedHost& first = plan.hosts.front();
  const StartSupervisor supervisor{job, first.spec.address, to_hex(random_bytes(secret_bytes))};
  const Listening link =
      co_await on_behalf_of(first.ranks.name, fleet.ask(first.host, supervisor, start_limit));

  std::optional<Cause> failure;
  TaskGroup keepers;
  for (int i = 0; i < std::ssize(plan.hosts); ++i) {
    StartKeeper keeper{.job = job,
                       .index = i,
                       .host = plan.hosts[i].spec,

                       .supervisor_address = supervisor.address,
                       .supervisor_port = link.port,
                       .secret = supervisor.secret};
    if (i == 0) {
      keeper.mpirun_arguments = plan.mpirun_arguments;
      keeper.mpi_hostfile = plan.mpi_hostfile;
    }
    keepers.spawn(start_keeper(fleet, plan.hosts[i].host, std::move(keeper), failure));
  }
  co_await keepers.join();
  if (!failure) co_return;

  const Error error(failure->host + ": " + failure->message, failure->fix);
  const StopJob stop{.job_id = job.id, .attempt = job.attempt, .cause = failure};
  try {
    co_await fleet.ask(first.host, stop);
  } catch (const Error&) {
    throw Error(error);  // The supervisor gives up by itself when a keeper never comes.
  }
  throw Error(error);
}

}  // namespace clusterctl

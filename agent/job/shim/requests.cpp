#include "agent/job/shim/requests.hpp"

#include <unistd.h>

#include "agent/job/shim/leftovers.hpp"
#include "agent/link/local_socket.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/listing.hpp"
#include "agent/store/voter_file.hpp"

namespace clusterctl {
namespace {

constexpr Duration shim_limit = 20s;

// A job of an earlier release has no shim to ask. Its supervisor is told directly, or by a runner.
std::unique_ptr<MessageStream> call_without_shim(const StopJob& request) {
  const std::string run = run_name(request.job_id, request.attempt);
  auto control = connect_own_user(control_socket_name(run, supervisor_index));
  for (const auto& view : list_jobs({.job = request.job_id}).records) {
    if (control || !view.alive) continue;
    control = connect_own_user(control_socket_name(run, view.record->index));
  }
  return control;
}

void take_claim(const ClaimJob& request, TaskGroup& background) {
  // Not by the attempt to come: a rival that has announced its own has not started it yet.
  const std::string name = format_text("clusterctl/resume/{}/{}/{}", ::geteuid(), request.job_id,
                                       request.recorded_attempt);
  const std::string own_name = name + "/" + request.token;
  auto own = claim_name(own_name);
  if (!own) return;
  auto shared = claim_name(name);
  if (!shared || has_later_attempt(run_name(request.job_id, request.recorded_attempt)) ||
      has_heard_of_later_attempt(run_name(request.job_id, request.attempt - 1))) {
    throw Error(format_text("another command has just resumed job {}", request.job_id),
                "see where it runs with clusterctl status");
  }
  background.spawn(hold_name(std::move(own)));
  background.spawn(hold_name(std::move(shared)));
}

// Returns how much longer the leases last that they have backed.
Task<int64_t> end_members(ClaimJob request) {
  int64_t backed_ms = 0;
  for (const auto& name : shim_sockets_of(request.job_id)) {
    const auto shim = connect_own_user(name);
    if (!shim) continue;
    const ClaimedJob answer = co_await within(shim_limit, shim->ask(request));
    backed_ms = std::max(backed_ms, answer.backed_ms);
  }
  for (const Deadline deadline = after(shim_limit); !shim_sockets_of(request.job_id).empty();) {
    if (Clock::now() > deadline) {
      throw Error(format_text("the processes of job {} do not end", request.job_id),
                  "look for a hung mount or GPU on that host, or leave it out with -x");
    }
    co_await sleep_for(20ms);
  }
  co_return backed_ms;
}

}  // namespace

Task<> begin_job(BeginJob request) {
  const auto shim = connect_own_user(shim_socket_name(request.job_id, request.attempt, 0));
  if (!shim) throw Error("the job's processes ended before it began");
  co_await within(shim_limit, shim->ask(request));
}

Task<> stop_job(StopJob request) {
  std::vector<std::unique_ptr<MessageStream>> members;
  for (const auto& name : shim_sockets_of(request.job_id, request.attempt))
    members.push_back(connect_own_user(name));
  if (members.empty()) members.push_back(call_without_shim(request));
  for (const auto& member : members) {
    if (member) co_await within(shim_limit, member->ask(request));
  }
}

Task<ClaimedJob> claim_job(ClaimJob request, TaskGroup& background) {
  take_claim(request, background);
  ClaimedJob claimed;
  if (request.ends_member) {
    claimed.backed_ms = co_await end_members(request);
    const Strings job_ids = {request.job_id};
    co_await remove_leftovers(job_ids);
  }
  claimed.voters = read_voter_record(request.job_id);
  co_return claimed;
}

}  // namespace clusterctl

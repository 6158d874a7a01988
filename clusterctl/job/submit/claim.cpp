#include "clusterctl/job/submit/claim.hpp"

#include <set>

#include "clusterctl/job/state/watch.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/model/job_requests.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration claim_limit = 45s;
// A supervisor that has a quorum by itself ends its ranks this long after it has lost a host.
constexpr Duration ending_limit = 5s;

class Claim {
public:
  Claim(Fleet& fleet, JobSearch search) : fleet_(fleet), job_(std::move(search.jobs.front())) {
    std::set<std::string> names;
    for (const auto& name : all_hosts_of(job_)) names.insert(name);
    for (const Member& member : job_.voters ? job_.voters->members : std::vector<Member>())
      names.insert(member.name);
    // By name, so that of two commands, one is first on the first host.
    for (size_t place = 0; place < fleet.size(); ++place) {
      const std::string& name = fleet.host(place).label;
      const bool is_its = names.contains(name) || std::ranges::count(job_.places, place) > 0;
      if (is_its && !is_silent(search.silent, name)) places_[name] = place;
    }
    request_ = {job_.job.id, (job_.later ? job_.later->attempt : job_.job.attempt) + 1,
                job_.job.attempt, to_hex(random_bytes(8))};
  }

  Task<JobView> run(bool is_forced) {
    co_await ask_all();
    if (!job_.voters && job_.has_processes) job_ = co_await wait_until_gone(fleet_, job_);
    if (!is_forced) require_no_rival(job_);
    const bool was_lost = job_.status.state == JobState::lost && job_.status.ended_us;
    request_.ends_member = true;
    co_await ask_all();
    if (!job_.voters) co_return job_;
    // The members can now agree to nothing more, so what they have stored is final.
    if (!is_forced) require_no_rival(job_);
    if (!is_forced) co_await outwait_leases(was_lost);
    job_.status.state = JobState::lost;
    job_.has_processes = false;
    co_return job_;
  }

private:
  Task<> ask_all() {
    TaskGroup others;
    for (const auto& [name, place] : places_) {
      others.spawn(on_behalf_of(name, ask(place)));
      if (name == places_.begin()->first) co_await others.join();
    }
    co_await others.join();
  }

  Task<> ask(size_t place) {
    const ClaimedJob answer = co_await fleet_.ask(place, request_, claim_limit);
    leases_end_ = std::max(leases_end_, after(Duration(answer.backed_ms)));
    has_ended_a_member_ |= answer.backed_ms > 0;
    if (job_.voters && answer.voters && answer.voters->is_valid() &&
        job_.voters->is_older_than(*answer.voters)) {
      job_.voters = answer.voters;
    }
  }

  // Members that gave up by themselves have waited already. Of those that were killed, only the
  // last sign of life is known.
  Task<> outwait_leases(bool was_lost) {
    Strings hosts;
    for (const JobHost& host : job_.job.hosts) {
      if (contains(job_.unheard, host.name)) hosts.push_back(host.name);
    }
    if (hosts.empty()) co_return;
    const int64_t lease_ms = job_.voters->lease_ms;
    Deadline end = has_ended_a_member_ ? leases_end_ + ending_limit : Deadline();
    if (!was_lost && !job_.has_processes) {
      end = after(Duration(lease_ms + lease_margin_ms(lease_ms) - job_.idle_us / 1000)) +
            2 * ending_limit;
    }
    const auto left = std::chrono::ceil<std::chrono::seconds>(end - Clock::now());
    if (left <= 0s) co_return;
    show_notice(format_text(
        "waiting {} s, until any ranks that still run on {} have ended; if you know that they "
        "have, --force skips this",
        left.count(), fold_names(hosts)));
    co_await sleep_for(left);
  }

  Fleet& fleet_;
  JobView job_;
  std::map<std::string, size_t> places_;
  ClaimJob request_;
  Deadline leases_end_;
  bool has_ended_a_member_ = false;
};

}  // namespace

void require_no_rival(const JobView& job) {
  if (!may_run_elsewhere(job)) return;
  throw Error(
      format_text("nothing was started, because job {} may be running on {}, which did not "
                  "answer",
                  job.job.id, fold_names(job.unheard)),
      "bring those hosts back and name them in the hostfile; if they are dead, add --force");
}

Task<JobView> claim_next_attempt(Fleet& fleet, JobSearch search, bool is_forced) {
  Claim claim(fleet, std::move(search));
  co_return co_await claim.run(is_forced);
}

}  // namespace clusterctl

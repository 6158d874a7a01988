#include "clusterctl/jobs/find.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace clusterctl {
namespace {

constexpr Duration straggler_patience = 2s;

class Search {
public:
  Search(Fleet& fleet, ListJobs request) : fleet_(fleet), request_(std::move(request)) {}

  Task<JobSearch> run(std::vector<size_t> places, bool leave_stragglers) {
    pending_.insert(places.begin(), places.end());
    TaskGroup hosts;
    for (const size_t place : places) hosts.spawn(ask(place));
    while (!pending_.empty()) {
      const bool may_leave = leave_stragglers && !sightings_.empty();
      if (may_leave && Clock::now() >= last_answer_ + straggler_patience) break;
      co_await answered_.wait(may_leave ? last_answer_ + straggler_patience : Deadline::max());
    }
    if (bad_input_) std::rethrow_exception(bad_input_);
    for (const size_t place : pending_) {
      silent_.push_back(
          {fleet_.host(place).label, "it is slow to answer, and was not waited for", ""});
    }
    co_return JobSearch{view_jobs(sightings_, fleet_.labels()), silent_};
  }

private:
  Task<> ask(size_t place) {
    const std::string& name = fleet_.host(place).label;
    try {
      JobList list = co_await fleet_.ask(place, request_);
      for (auto& view : list.records) sightings_.push_back({place, name, std::move(view)});
      last_answer_ = Clock::now();
    } catch (const InputError&) {
      bad_input_ = std::current_exception();
    } catch (const Error& error) {
      silent_.push_back({name, error.what(), error.fix()});
    }
    pending_.erase(place);
    answered_.notify();
  }

  Fleet& fleet_;
  ListJobs request_;
  std::set<size_t> pending_;
  std::vector<Sighting> sightings_;
  std::vector<SilentHost> silent_;
  std::exception_ptr bad_input_;
  Deadline last_answer_;
  Event answered_;
};

std::vector<size_t> every_place(const Fleet& fleet) {
  std::vector<size_t> places(fleet.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

Task<JobSearch> list_jobs(Fleet& fleet, int most) {
  Search search(fleet, {.most = most});
  JobSearch found = co_await search.run(every_place(fleet), false);
  if (most > 0 && std::ssize(found.jobs) > most) {
    const auto is_over = [](const JobView& job) { return !job.has_processes; };
    found.jobs.erase(std::remove_if(found.jobs.begin() + most, found.jobs.end(), is_over),
                     found.jobs.end());
  }
  co_return found;
}

Task<JobSearch> find_job(Fleet& fleet, std::string id_or_name) {
  Search search(fleet, {.job = id_or_name, .most = 1});
  JobSearch found = co_await search.run(every_place(fleet), true);
  if (found.jobs.size() > 1) found.jobs.resize(1);
  if (!found.jobs.empty()) co_return found;

  const std::string none =
      id_or_name.empty() ? "no job was found" : "no job is called " + id_or_name;
  if (!found.silent.empty()) {
    const SilentHost& host = found.silent.front();
    throw Error(compose("{}, but {} did not answer\n{}: {}", none,
                        counted(std::ssize(found.silent), "host"), host.name, host.why),
                host.fix);
  }
  if (id_or_name.empty())
    throw Error(none + " on these hosts", "start one with clusterctl train or launch");
  throw InputError(none, "clusterctl ps lists the jobs");
}

Task<JobSearch> ask_about(Fleet& fleet, std::string id, std::vector<size_t> places) {
  Search search(fleet, {.job = std::move(id), .most = 1});
  co_return co_await search.run(std::move(places), true);
}

}  // namespace clusterctl

#include "clusterctl/job/artifacts/unsaved_work.hpp"

#include "clusterctl/job/artifacts/clean.hpp"

namespace clusterctl {

Task<Strings> find_unsaved_work(Fleet& fleet) {
  Strings work;
  const JobSearch search = co_await list_jobs(fleet, 0);
  if (!search.silent.empty()) {
    work.push_back(format_text("{} did not answer, so work there is unknown: {}",
                               counted(std::ssize(search.silent), "host"), search.silent[0].why));
  }
  const Cleaning jobs = co_await plan_cleaning(fleet, search, 0, Removal::of_disks);
  for (const KeptJob& job : jobs.kept)
    work.push_back(format_text("job {} is still running", job.id));
  for (const auto& id : jobs.unfetched) {
    work.push_back(format_text("job {} has results that were never fetched", id));
  }
  co_return work;
}

}  // namespace clusterctl

#include "clusterctl/results/clean.hpp"

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/render/jobs.hpp"
#include "clusterctl/render/json.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

void settle_unfetched(Cleaning& cleaning, const Flags& flags) {
  for (const auto& id : cleaning.unfetched) {
    const bool may_go =
        flags.yes ||
        (!flags.dry_run &&
         confirm(compose("job {} has results that were never fetched; remove it?", id)));
    if (may_go) {
      cleaning.to_remove.push_back(id);
    } else {
      cleaning.kept.push_back(
          {id, "it has results that were never fetched; fetch them, or add --yes"});
    }
  }
}

}  // namespace

Task<int> run_clean(Fleet& fleet, const Flags& flags) {
  JobSearch search;
  if (flags.job.empty()) {
    search = co_await list_jobs(fleet, 0);
  } else {
    search = co_await find_job(fleet, flags.job);
  }
  show_gaps(search);
  const auto age_us = static_cast<int64_t>(flags.older_than_days * 86400e6);
  const bool any_age = !flags.job.empty() || age_us == 0;
  Cleaning cleaning =
      co_await plan_cleaning(fleet, search, any_age ? INT64_MAX : wall_clock_us() - age_us);
  settle_unfetched(cleaning, flags);
  if (!flags.dry_run) co_await remove_jobs(fleet, search, cleaning);

  for (const auto& [name, why, fix] : cleaning.failures) show_error(Error(name + ": " + why, fix));
  if (flags.json) {
    Console::results().write(cleaning_json(cleaning));
  } else {
    show_cleaning(cleaning, flags.dry_run);
  }
  const bool was_refused = !flags.job.empty() && !cleaning.kept.empty();
  const bool is_complete = cleaning.failures.empty() && search.silent.empty() && !was_refused;
  co_return is_complete ? exit_success : exit_failure;
}

}  // namespace clusterctl

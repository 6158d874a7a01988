#include "clusterctl/results/fetch.hpp"

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/render/jobs.hpp"
#include "clusterctl/render/json.hpp"

namespace clusterctl {

Task<int> run_fetch(Fleet& fleet, const Flags& flags) {
  JobSearch search = co_await find_job(fleet, flags.job);
  const JobView& job = search.jobs.front();
  const Holdings holdings = co_await list_holdings(fleet, search);
  search.silent = holdings.silent;
  show_gaps(search);

  const std::string folder = flags.output.empty() ? job.job.id : flags.output;
  if (flags.output.empty() && !is_job_id(folder)) {
    throw InputError("the job's id cannot name a folder", "name one with -o");
  }
  claim_output_folder(folder, job.job.id, status_json(job));
  const Fetched fetched = co_await fetch_results(fleet, holdings, folder);
  for (const auto& warning : fetched.warnings) show_notice("warning: " + warning);
  if (job.job.request.runs_trainer() && holdings.of_kind(FileKind::weights).empty()) {
    show_notice("warning: no host that answered has any weights of this job");
  }
  if (fetched.missing.empty()) {
    co_await mark_fetched(fleet, job.job.id, holdings);
  } else {
    show_error(Error("no good copy was found of " + join_some(fetched.missing, ", ", 8),
                     "bring back the job's other hosts, and fetch again"));
  }
  if (flags.json) {
    Console::results().write(fetched_json(job.job.id, folder, fetched));
  } else {
    show_fetched(folder, fetched);
  }
  co_return fetched.missing.empty() ? exit_success : exit_failure;
}

}  // namespace clusterctl

#include "clusterctl/results/resume.hpp"

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/commands/launching.hpp"
#include "clusterctl/jobs/start.hpp"
#include "clusterctl/jobs/survey.hpp"
#include "clusterctl/jobs/watch.hpp"
#include "clusterctl/render/jobs.hpp"

namespace clusterctl {

Task<int> run_resume(Fleet& fleet, const Flags& flags) {
  JobSearch search = co_await find_job(fleet, flags.job);

  show_gaps(search);
  JobView& earlier = search.jobs.front();
  TrainRequest request = request_to_resume(earlier, flags.train);
  if (earlier.has_processes) earlier = co_await wait_until_gone(fleet, earlier);

  const Reports reports = co_await survey(fleet, request.environment, Afterwards::stay_connected);
  Placement placement = place_again(reports, request, earlier.job, earlier.places);
  search.silent = silent_among(reports);
  const Holdings holdings = co_await list_holdings(fleet, search);
  const StartingPoint start = starting_point(fleet, earlier.job, holdings, placement, request);

  // A checkpoint takes the place of the starting weights, which may be gone by now.
  const std::string source = request.weights_source;
  if (start.has_checkpoint) request.weights_source.clear();
  const auto weights = co_await open_weights(request);
  Plan plan = co_await check_and_plan(fleet, std::move(placement), request, weights, flags);
  plan.request.weights_source = source;
  plan.choices.insert(plan.choices.begin(), start.choice);
  co_return co_await carry_out(fleet, plan, next_attempt(plan, earlier.job), flags);
}

}  // namespace clusterctl

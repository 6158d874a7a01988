#include "clusterctl/commands/commands.hpp"
#include "clusterctl/commands/launching.hpp"
#include "clusterctl/jobs/start.hpp"
#include "clusterctl/jobs/survey.hpp"

namespace clusterctl {

Task<int> run_train(Fleet& fleet, const Flags& flags) {
  TrainRequest request = flags.train;
  const auto weights = co_await open_weights(request);
  const Reports reports = co_await survey(fleet, request.environment, Afterwards::stay_connected);
  const Plan plan =
      co_await check_and_plan(fleet, place_ranks(reports, request), request, weights, flags);
  co_return co_await carry_out(fleet, plan, new_job(plan), flags);
}

}  // namespace clusterctl

#include <algorithm>

#include "clusterctl/commands/launching.hpp"

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/inventory/ranges.hpp"
#include "clusterctl/jobs/check_data.hpp"
#include "clusterctl/jobs/prove_network.hpp"
#include "clusterctl/jobs/start.hpp"
#include "clusterctl/jobs/watch.hpp"
#include "clusterctl/logs/sources.hpp"
#include "clusterctl/render/hosts.hpp"
#include "clusterctl/render/jobs.hpp"
#include "clusterctl/render/json.hpp"
#include "clusterctl/render/log_lines.hpp"

namespace clusterctl {
namespace {

// The command that acts on this job, with the flags that it needs to find the same hosts.
std::string command_for(const std::string& verb, const JobView& job, const Flags& flags) {
  Strings command = {"clusterctl", verb, job.job.id};
  const auto add = [&](const char* flag, const Strings& values) {
    for (const auto& value : values) {
      if (!value.empty()) command.insert(command.end(), {flag, value});
    }
  };
  add("-f", {flags.hosts.hostfile});
  add("-w", flags.hosts.only);
  add("-x", flags.hosts.excluded);
  add("-F", {flags.fleet.ssh_config});
  add("-i", flags.fleet.identity_files);
  add("-l", {flags.fleet.user});
  return shell_line(command);
}

void show_next_steps(const JobView& job, const Flags& flags) {
  Console::messages().line("  follow it: " + command_for("tail", job, flags));
  Console::messages().line("  stop it:   " + command_for("stop", job, flags));
}

void require_fit_hosts(const Fleet& fleet, const Placement& placement, const Flags& flags) {
  show_findings(Console::messages(), placement.in_the_way);
  show_findings(Console::messages(), placement.reports);
  const Strings unfit = unfit_hosts(placement, flags.dry_run);
  if (unfit.empty()) return;
  const std::string names = fold_names(unfit);
  throw Error(compose("no job was started, because {} cannot run it", names),
              unfit.size() == fleet.size()
                  ? "mend what is listed above"
                  : "mend what is listed above, or go on with -x " + shell_quote(names));
}

// With --json, standard output is kept for the one object.
Task<> follow(Fleet& fleet, const JobView& job, const Flags& flags) {
  const TailRequest request{.run = job.job.run(), .hosts = job_sources(job.job, job.places, {})};
  const TailOutput output = print_lines_to(flags.json ? Console::messages() : Console::results(),
                                           request, LineStyle::plain);
  co_await tail(fleet, request, output);
}

Task<> start_and_attend(Fleet& fleet, const Plan& plan, const Flags& flags, JobView& job,
                        bool& finished) {
  co_await start_job(fleet, plan, job.job);
  Console::messages().line("");
  Console::messages().line(
      compose("job {} is {}", job.job.id, job.job.attempt == 0 ? "starting" : "resuming"),
      Colour::bold);
  if (flags.detach) {
    job = co_await wait_until_started(fleet, job);
  } else {
    co_await follow(fleet, job, flags);
    job = co_await wait_until_gone(fleet, job);
  }
  finished = true;
}

}  // namespace

Task<std::optional<StartWeights>> open_weights(TrainRequest& request) {
  if (request.weights_source.empty()) co_return std::nullopt;
  auto weights = co_await load_start_weights(
      request.weights_source, +[](const std::string& news) { Console::messages().line(news); });
  if (!weights) co_return weights;
  const std::string& model =
      request.trainer_options.try_emplace("--model", weights->model).first->second;
  if (model != weights->model) {
    throw InputError(compose("--weights: {} is a {}, but --model is {}", request.weights_source,
                             weights->model, model),
                     "leave --model out");
  }
  co_return weights;
}

Task<Plan> check_and_plan(Fleet& fleet, Placement placement, TrainRequest request,
                          const std::optional<StartWeights>& weights, const Flags& flags) {
  Variables& options = request.trainer_options;
  check_placement(placement);
  // Listing the data may take minutes, so anything else that is wrong is told first.
  if (options.contains("--data") && unfit_hosts(placement, flags.dry_run).empty()) {
    co_await check_data(fleet, placement, options["--data"]);
  }
  require_fit_hosts(fleet, placement, flags);
  const Network network = co_await prove_network(fleet, placement, request.interfaces);

  const size_t first = placement.shares.front().host;
  if (weights && flags.dry_run) {
    options["--weights"] = usual_path_of(*weights);
  } else if (weights) {
    options["--weights"] =
        co_await on_behalf_of(fleet.host(first).label, deliver(fleet, first, *weights));
  } else if (!request.weights_source.empty()) {
    co_await require_on_host(fleet, first, request.weights_source);
    options["--weights"] = request.weights_source;
  }
  co_return make_plan(placement, network, request);
}

Task<int> carry_out(Fleet& fleet, const Plan& plan, Job planned, const Flags& flags) {
  if (flags.dry_run && flags.json) {
    Console::results().write(plan_json(plan));
    co_return exit_success;
  }
  show_plan(flags.dry_run ? Console::results() : Console::messages(), plan);
  if (flags.dry_run) {
    show_launch(Console::results(), plan);
    co_return exit_success;
  }

  JobView job{.job = std::move(planned)};
  for (const auto& host : plan.hosts) job.places.emplace_back(host.host);
  bool finished = false;
  co_await race(interrupted(), start_and_attend(fleet, plan, flags, job, finished));
  if (!finished) {
    Console::messages().line(compose("detached: job {} goes on", job.job.id));
    show_next_steps(job, flags);
    co_return exit_interrupted;
  }

  if (has_ended(job.status.state)) {
    Console::messages().line("");
    show_status(Console::messages(), job);
  } else {
    show_next_steps(job, flags);
  }
  if (flags.json) {
    Console::results().write(status_json(job));
  } else if (flags.detach) {
    Console::results().line(job.job.id);
  }
  const JobState state = job.status.state;
  co_return state == JobState::succeeded || state == JobState::running ? exit_success
                                                                       : exit_failure;
}

}  // namespace clusterctl

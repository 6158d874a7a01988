#include <algorithm>

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/inventory/ranges.hpp"
#include "clusterctl/jobs/prove_network.hpp"
#include "clusterctl/jobs/start.hpp"
#include "clusterctl/jobs/survey.hpp"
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

Task<Plan> check_and_plan(Fleet& fleet, const Flags& flags) {
  const Reports reports = co_await survey(fleet, flags.environment, Afterwards::stay_connected);
  Placement placement = place_ranks(reports, flags.train);
  check_placement(placement);
  show_findings(Console::messages(), placement.in_the_way);
  show_findings(Console::messages(), placement.reports);
  if (const Strings unfit = unfit_hosts(placement, flags.dry_run); !unfit.empty()) {
    const std::string names = fold_names(unfit);
    throw Error(compose("no job was started, because {} cannot run it", names),
                unfit.size() == fleet.size()
                    ? "mend what is listed above"
                    : "mend what is listed above, or go on with -x " + shell_quote(names));
  }
  const Network network = co_await prove_network(fleet, placement, flags.train.interfaces);
  co_return make_plan(placement, network, flags.train);
}

// With --json, standard output is kept for the one object.
Task<> follow(Fleet& fleet, const JobView& job, const Flags& flags) {
  const TailRequest request{.job_id = job.job.id, .hosts = job_sources(job.job, job.places, {})};
  const TailOutput output = print_lines_to(flags.json ? Console::messages() : Console::results(),
                                           request, LineStyle::plain);
  co_await tail(fleet, request, output);
}

Task<> start_and_attend(Fleet& fleet, const Plan& plan, const Flags& flags, JobView& job,
                        bool& finished) {
  co_await start_job(fleet, plan, job.job, flags.environment);
  Console::messages().line("");
  Console::messages().line(compose("job {} is starting", job.job.id), Colour::bold);
  if (flags.detach) {
    job = co_await wait_until_started(fleet, job);
  } else {
    co_await follow(fleet, job, flags);
    job = co_await wait_until_gone(fleet, job);
  }
  finished = true;
}

}  // namespace

Task<int> run_train(Fleet& fleet, const Flags& flags) {
  const Plan plan = co_await check_and_plan(fleet, flags);
  if (flags.dry_run && flags.json) {
    Console::results().write(plan_json(plan));
    co_return exit_success;
  }
  show_plan(flags.dry_run ? Console::results() : Console::messages(), plan);
  if (flags.dry_run) {
    show_launch(Console::results(), plan);
    co_return exit_success;
  }

  JobView job{.job = new_job(plan, flags.train.name)};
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

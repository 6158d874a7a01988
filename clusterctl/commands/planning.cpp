#include "clusterctl/commands/launching.hpp"
#include "clusterctl/commands/supplies.hpp"
#include "clusterctl/config/check_files.hpp"
#include "clusterctl/findings/checks.hpp"
#include "clusterctl/findings/rules.hpp"
#include "clusterctl/inventory/ranges.hpp"
#include "clusterctl/jobs/check_data.hpp"
#include "clusterctl/jobs/prove_network.hpp"
#include "clusterctl/jobs/prove_spares.hpp"
#include "clusterctl/jobs/survey.hpp"
#include "clusterctl/jobs/weigh_network.hpp"
#include "clusterctl/plan/choice.hpp"
#include "clusterctl/plan/program.hpp"
#include "clusterctl/plan/spares.hpp"
#include "clusterctl/render/findings.hpp"
#include "clusterctl/workdir/transfer.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

void require_fit_hosts(const Fleet& fleet, const Placement& placement, const Flags& flags) {
  show_findings(Console::messages(), placement.in_the_way);
  show_findings(Console::messages(), placement.reports);
  const Strings unfit = unfit_hosts(placement, flags.dry_run);
  if (unfit.empty()) return;
  const std::string names = fold_names(unfit);
  throw Error(compose("no job was started, because {} cannot run it", names),
              unfit.size() == fleet.size()
                  ? "mend what is listed above"
                  : "mend what is listed above, or go on with --skip-unhealthy or -x " +
                        shell_quote(names));
}

Task<> place_weights(Fleet& fleet, size_t first, JobRequest& request,
                     const std::optional<StartWeights>& weights, bool dry_run) {
  Variables& options = request.trainer_options;
  if (weights && dry_run) {
    options["--weights"] = usual_path_of(*weights);
  } else if (weights) {
    options["--weights"] =
        co_await on_behalf_of(fleet.host(first).label, deliver(fleet, first, *weights));
  } else if (!request.weights_source.empty()) {
    co_await require_on_host(fleet, first, request.weights_source);
    options["--weights"] = request.weights_source;
  }
}

Task<Choice> place_code(Fleet& fleet, const Plan& plan, const Code& code, bool dry_run) {
  Choice choice{"workdir",
                compose("{}: {}, {}", plan.request.workdir,
                        counted(std::ssize(code.snapshot.files), "file"), size_text(code.bytes()))};
  if (dry_run) co_return choice;
  std::vector<size_t> hosts;
  for (const PlannedHost* member : plan.members()) hosts.push_back(member->host);
  const int64_t sent = co_await deliver_code(fleet, code, hosts);
  choice.reason = compose("sent {}, which the hosts lacked", size_text(sent));
  co_return choice;
}

Task<> advise_on_network(Fleet& fleet, const Network& network, Plan& plan) {
  co_await weigh_network(fleet, network, plan);
  drop_ignored(plan.reports, plan.request.rules, Purpose::job);
  Reports news = plan.reports;
  for (HostReport& report : news) {
    std::erase_if(report.findings, [](const Finding& one) {
      return one.check != "network.fallback" && one.check != "network.slow";
    });
  }
  show_findings(Console::messages(), news);
}

// The data and the weights have checks of their own, and may not be on the hosts yet.
ContainerWish wish_before_staging(JobRequest request) {
  request.trainer_options.clear();
  return container_wish(request);
}

std::vector<size_t> hosts_in(const Placement& placement) {
  std::vector<size_t> hosts;
  for (const Share& share : placement.shares) hosts.push_back(share.host);
  return hosts;
}

Choice describe_secrets(const Variables& secrets) {
  Strings names;
  Strings too_short;
  for (const auto& [name, value] : secrets) {
    names.push_back(name);
    if (trim(value).size() < shortest_hidden_secret) too_short.push_back(name);
  }
  return {"secrets", join(names, ", "),
          too_short.empty() ? "hidden in the logs"
                            : "too short to hide in the logs: " + join(too_short, ", ")};
}

}  // namespace

Task<Reports> survey_for(Fleet& fleet, const JobRequest& request, Deadline patience,
                         bool only_looks) {
  // A job may be resumed from another machine, which lacks these.
  Strings scripts = request.rules.scripts;
  std::erase_if(scripts, [](const std::string& path) { return !is_file(path); });
  const SurveyOrder order{.environment = request.environment,
                          .program = wanted_on_hosts(request),
                          .scripts = read_check_scripts(scripts),
                          .container = request.image.empty()
                                           ? std::nullopt
                                           : std::optional(wish_before_staging(request)),
                          .stays_connected = true};
  for (Duration pause = 1s;; pause = std::min<Duration>(pause + 1s, 10s)) {
    Reports reports = co_await survey(fleet, order);
    for (HostReport& report : reports) {
      if (request.procs_per_host) report.slots = request.procs_per_host;
    }
    check_expectations(reports, request.rules);
    request.skips_unhealthy ? compare_mpi(reports) : forgive_the_past(reports);
    drop_ignored(reports, request.rules, Purpose::job);
    const auto shortage =
        Clock::now() < patience ? passing_shortage(reports, request) : std::nullopt;
    if (!shortage) {
      if (std::exchange(only_looks, true)) co_return reports;
      const bool has_pulled = co_await pull_where_missing(fleet, reports, request);
      if (!has_pulled) co_return reports;
      continue;
    }
    if (pause == 1s) {
      for (const auto& line : split("waiting for GPUs: " + *shortage, '\n')) show_notice(line);
    }
    co_await sleep_for(std::min(pause, std::chrono::ceil<Duration>(patience - Clock::now())));
  }
}

Task<Plan> check_and_plan(Fleet& fleet, const Reports& reports, Placement placement,
                          JobRequest request, const JobInputs& inputs, const Flags& flags) {
  check_placement(placement);
  drop_ignored(placement.reports, request.rules, Purpose::job);
  // Copying and listing the data may take minutes, so anything else that is wrong is told first.
  std::vector<Choice> supplies;
  if (unfit_hosts(placement, flags.dry_run).empty()) {
    std::vector<size_t> hosts = hosts_in(placement);
    for (const size_t spare : hosts_in(choose_spares(reports, placement, request)))
      hosts.push_back(spare);
    supplies = co_await supply_hosts(fleet, hosts, request, inputs, flags.dry_run);
    if (request.trainer_options.contains("--data") &&
        (!flags.dry_run || request.channels.empty())) {
      co_await check_data(fleet, placement, request.trainer_options["--data"]);
    }
  }
  require_fit_hosts(fleet, placement, flags);
  Network network = co_await prove_network(fleet, placement, request.interfaces);
  const Placement spares = co_await prove_spares(
      fleet, placement, choose_spares(reports, placement, request), network, request);
  co_await place_weights(fleet, placement.shares.front().host, request, inputs.weights,
                         flags.dry_run);

  Plan plan = make_plan(placement, network, request, spares);
  co_await advise_on_network(fleet, network, plan);
  plan.choices.insert(plan.choices.end(), supplies.begin(), supplies.end());
  if (inputs.code) {
    Choice code = co_await place_code(fleet, plan, *inputs.code, flags.dry_run);
    plan.choices.push_back(std::move(code));
  }
  if (!inputs.briefing.secrets.empty())
    plan.choices.push_back(describe_secrets(inputs.briefing.secrets));
  co_return plan;
}

}  // namespace clusterctl

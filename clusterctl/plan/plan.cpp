#include "clusterctl/plan/plan.hpp"

#include <algorithm>

#include "clusterctl/findings/checks.hpp"
#include "clusterctl/inventory/ranges.hpp"
#include "clusterctl/plan/binding.hpp"
#include "clusterctl/plan/mpirun.hpp"
#include "clusterctl/plan/recipe.hpp"

namespace clusterctl {
namespace {

Strings trainer_command(const Placement& placement, const Recipe& recipe) {
  Strings command = {std::string(trainer_program), "--device", placement.on_gpus ? "cuda" : "cpu",
                     "--world-size", std::to_string(placement.ranks())};
  for (const auto& [flag, value] : recipe.options) {
    if (value.starts_with("--")) {
      command.push_back(flag + "=" + value);
      continue;
    }
    command.push_back(flag);
    if (!value.empty()) command.push_back(value);
  }
  return command;
}

HostSpec spec_for(const Share& share, const EnvironmentFacts& environment, const Attachment& end,
                  const Binding& binding, const TrainRequest& request) {
  HostSpec spec{.address = end.ip,
                .interface = end.interface,
                .program = environment.trainer,
                .mpirun = environment.mpirun,
                .mpi_daemon = environment.mpi_daemon,
                .ranks = binding.ranks,
                .variables = request.variables};
  for (const auto& gpu : share.gpus) spec.gpu_uuids.push_back(gpu.uuid);
  // These leave alone what --setenv has set.
  spec.variables.insert({
      {"NCCL_SOCKET_IFNAME", "=" + end.interface},  // Without "=", eth1 would match eth10 too.
      {"GLOO_SOCKET_IFNAME", end.interface},
      {"OMPI_MCA_btl_tcp_if_include", end.interface},
      {"NCCL_DEBUG", "WARN"},  // Otherwise NCCL does not say why it failed.
      {"OMP_NUM_THREADS", std::to_string(binding.threads)},
      // By UUID, because CUDA and nvidia-smi number GPUs differently.
      {"CUDA_VISIBLE_DEVICES", join(spec.gpu_uuids, ",")},
  });
  if (binding.crowded) spec.variables.try_emplace("OMPI_MCA_mpi_yield_when_idle", "1");
  return spec;
}

// "eth0", or "eth0 on node[1-3], eno1 on node4" when hosts differ.
template <class Describe>
std::string by_host(const std::vector<PlannedHost>& hosts, bool always_name_hosts,
                    Describe describe) {
  Strings values;
  std::map<std::string, Strings> names;
  for (const auto& host : hosts) {
    const std::string value = describe(host);
    if (!names.contains(value)) values.push_back(value);
    names[value].push_back(host.ranks.name);
  }
  if (values.size() == 1 && !always_name_hosts) return values.front();
  for (auto& value : values) value += " on " + fold_names(names[value]);
  return join_some(values, ", ", 6);
}

void explain(Plan& plan, const Placement& placement, const Network& network,
             const TrainRequest& request) {
  const std::string spread = by_host(
      plan.hosts, true, [](const PlannedHost& host) { return std::to_string(host.ranks.ranks); });
  plan.choices.push_back(
      {"ranks", compose("{}: {}", counted(plan.ranks, plan.on_gpus ? "GPU" : "CPU rank"), spread),
       placement.reason});
  for (const auto& story : placement.passed_over) plan.choices.push_back({"skipped", story, ""});
  const std::string interfaces =
      by_host(plan.hosts, false, [](const PlannedHost& host) { return host.spec.interface; });
  plan.choices.push_back({"network", compose("{} ({})", interfaces, network.name), network.reason});
  const std::string programs = by_host(plan.hosts, false, [](const PlannedHost& host) {
    return host.spec.program.empty() ? "missing" : host.spec.program;
  });
  plan.choices.push_back(
      {"trainer", programs,
       request.environment.empty() ? "no --env given" : "with --env " + request.environment});
}

}  // namespace

Strings Plan::mpirun_line() const {
  const std::string& mpirun = hosts.front().spec.mpirun;
  Strings line = {mpirun.empty() ? "mpirun" : mpirun};
  line.insert(line.end(), mpirun_arguments.begin(), mpirun_arguments.end());
  return line;
}

Variables Plan::common_variables() const {
  Variables common = hosts.front().spec.variables;
  for (const auto& host : hosts) {
    std::erase_if(common, [&](const auto& variable) {
      const auto own = host.spec.variables.find(variable.first);
      return own == host.spec.variables.end() || own->second != variable.second;
    });
  }
  return common;
}

void check_placement(Placement& placement) {
  check_against_peers(placement.reports);
  for (auto& report : placement.reports) {
    if (!placement.on_gpus) {
      std::erase_if(report.findings,
                    [](const Finding& one) { return one.check.starts_with("gpu."); });
    } else if (report.facts->environment.trainer_has_cuda == false) {
      report.findings.push_back({"trainer.cuda", Severity::warn,
                                 report.facts->environment.trainer + " was built without CUDA",
                                 "build it with ./dev build-cuda, and name that folder with --env",
                                 true});
    }
  }
}

Strings unfit_hosts(const Placement& placement, bool only_planning) {
  Strings names;
  for (const auto& report : placement.in_the_way) names.push_back(report.name);
  for (const auto& report : placement.reports) {
    const bool unfit = std::ranges::any_of(report.findings, [&](const Finding& finding) {
      return finding.severity == Severity::fail || (finding.trainer_cannot_run && !only_planning);
    });
    if (unfit) names.push_back(report.name);
  }
  return names;
}

Plan make_plan(const Placement& placement, const Network& network, const TrainRequest& request) {
  const Recipe recipe = choose_recipe(placement, request);
  const std::vector<Binding> bindings = choose_bindings(placement);
  const MpiLaunch launch = plan_mpirun(placement, network, request.mpi_options);
  Plan plan{.on_gpus = placement.on_gpus,
            .batch_size = recipe.batch_size,
            .larc = recipe.larc,
            .command = trainer_command(placement, recipe),
            .mpirun_arguments = launch.arguments,
            .mpi_hostfile = launch.hostfile,
            .request = request,
            .reports = placement.reports};
  plan.request.trainer_options = recipe.options;
  (placement.on_gpus ? plan.request.gpus : plan.request.procs) = placement.ranks();
  plan.mpirun_arguments.emplace_back(rank_program);
  plan.mpirun_arguments.insert(plan.mpirun_arguments.end(), plan.command.begin(),
                               plan.command.end());

  for (size_t i = 0; i < placement.shares.size(); ++i) {
    const Share& share = placement.shares[i];
    const HostReport& report = placement.reports[i];
    PlannedHost host{
        .host = share.host,
        .ranks = {report.name, plan.ranks, share.ranks},
        .spec = spec_for(share, report.facts->environment, network.ends[i], bindings[i], request),
        .threads = bindings[i].threads};
    if (launch.daemon_hostnames.contains(i))
      host.spec.daemon_hostname = launch.daemon_hostnames.at(i);
    for (const auto& gpu : share.gpus) host.gpu_indices.push_back(gpu.index);
    plan.hosts.push_back(std::move(host));
    plan.ranks += share.ranks;
  }
  explain(plan, placement, network, request);
  plan.choices.push_back(describe_bindings(bindings));
  plan.choices.insert(plan.choices.end(), recipe.choices.begin(), recipe.choices.end());
  return plan;
}

}  // namespace clusterctl

#include "clusterctl/job/submit/plan_output.hpp"

#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/finding_json.hpp"

namespace clusterctl {
namespace {

std::string assignments(const Variables& variables) {
  Strings settings;
  for (const auto& [name, value] : variables) settings.push_back(name + "=" + shell_quote(value));
  return join(settings, " ");
}

void show_mpi_hostfile(const Console& console, const Plan& plan) {
  console.line(format_text("with {} ({} is the job's host N, from 0):", mpi_hostfile_name,
                           std::string(mpi_host_prefix) + "N"),
               Colour::bold);
  std::map<std::string, Strings> nodes_by_slots;
  for (const auto& line : split(trim(plan.mpi_hostfile), '\n')) {
    nodes_by_slots[words(line).back()].push_back(words(line).front());
  }
  for (const auto& [slots, nodes] : nodes_by_slots)
    console.line(format_text("  {} {}", fold_names(nodes), slots));
}

Json planned_host_json(const PlannedHost& host, bool of_trainer) {
  return {{"name", host.ranks.name},
          {"ranks", host.ranks.ranks},
          {"first_rank", host.ranks.first_rank},
          {"interface", host.spec.interface},
          {"address", host.spec.address},
          {"gpus", host.gpu_indices},
          {"threads", host.threads},
          {of_trainer ? "trainer" : "program", text_or_null(host.spec.program)},
          {"env", host.spec.variables}};
}

}  // namespace

void show_plan(const Console& console, const Plan& plan) {
  std::vector<Row> rows;
  for (const auto& [subject, value, reason] : plan.choices) {
    rows.push_back({{subject, Colour::bold}, {value}, {reason, Colour::dim}});
  }
  show_table(console, rows, false);
}

void show_launch(const Console& console, const Plan& plan) {
  console.line("");
  console.line(
      (plan.request.uses_mpi() ? plan.hosts.front().ranks.name : "each rank") + " would run:",
      Colour::bold);
  console.line("  " + shell_line(plan.first_line()));
  if (plan.request.uses_mpi()) show_mpi_hostfile(console, plan);

  const Variables common = plan.common_variables();
  console.line(plan.request.runs_trainer() ? "and these variables:"
                                           : "with torchrun's variables, and these:",
               Colour::bold);
  console.line("  " + assignments(common));
  std::map<std::string, Strings> hosts_with;
  for (const auto& host : plan.hosts) {
    Variables own = host.spec.variables;
    std::erase_if(own, [&](const auto& one) { return common.contains(one.first); });
    const std::string text = assignments(own);
    if (!text.empty()) hosts_with[text].push_back(host.ranks.name);
  }
  for (const auto& [text, hosts] : hosts_with)
    console.line(format_text("  {}: {}", fold_names(hosts), text));
}

std::string plan_json(const Plan& plan) {
  Json findings = Json::array();
  for (const auto& report : plan.reports) {
    for (const auto& finding : report.findings) {
      findings.push_back(finding_json(finding));
      findings.back()["host"] = report.name;
    }
  }
  const auto host = [&](const PlannedHost& one) {
    return planned_host_json(one, plan.request.runs_trainer());
  };
  const auto choice = [](const Choice& one) {
    return Json{{"subject", one.subject}, {"value", one.value}, {"reason", one.reason}};
  };
  return document({{"ranks", plan.ranks},
                   {"device", plan.on_gpus ? "cuda" : "cpu"},
                   {"batch_size", reflect(plan.batch_size)},
                   {"larc", plan.larc},
                   {"hosts", list_of(plan.hosts, host)},
                   {"spares", list_of(plan.spares, host)},
                   {"env", plan.common_variables()},
                   {"command", shell_line(plan.first_line())},
                   {"argv", plan.first_line()},
                   {"mpi_hostfile", plan.mpi_hostfile},
                   {"choices", list_of(plan.choices, choice)},
                   {"findings", findings}});
}

}  // namespace clusterctl

#include "clusterctl/job/plan/mpirun.hpp"

#include <algorithm>
#include <set>

namespace clusterctl {
namespace {

// The names that changed between versions.
struct Dialect {
  std::string flag;
  std::string runtime;
  std::string shell;
  std::string interface_setting;
  std::string shared_memory;
};
const Dialect version_4{"--mca", "orte", "rsh", "oob_tcp_if_include", "vader"};
const Dialect version_5{"--prtemca", "prte", "ssh", "prte_if_include", "sm"};

struct Node {
  size_t first_share;
  int ranks;
};

// Open MPI's daemons will not talk over loopback, so two logins to one machine make one node.
std::vector<Node> nodes_of(const Placement& placement) {
  std::vector<Node> nodes;
  for (size_t i = 0; i < placement.shares.size(); ++i) {
    const HostFacts& facts = *placement.reports[i].facts;
    const HostFacts& previous = *placement.reports[i == 0 ? 0 : i - 1].facts;
    if (i == 0 || facts.machine_id != previous.machine_id || facts.user != previous.user) {
      nodes.push_back({i, 0});
    }
    nodes.back().ranks += placement.shares[i].ranks;
  }
  return nodes;
}

constexpr const char* exclusion_variable = "OMPI_MCA_btl_tcp_if_exclude";

bool has_exclusion(const HostReport& report) {
  return report.facts->environment.settings.contains(exclusion_variable);
}

}  // namespace

std::pair<std::string, std::string> MpiLaunch::interface_setting(
    const HostFacts& host, const std::string& interface) const {
  if (!must_exclude_interfaces) return {"OMPI_MCA_btl_tcp_if_include", interface};
  Strings others;
  for (const Interface& other : host.interfaces) {
    if (other.name != interface && !other.addresses.empty()) others.push_back(other.name);
  }
  return {exclusion_variable, join(others, ",")};
}

MpiLaunch plan_mpirun(const Placement& placement, const Network& network, const JobRequest& request,
                      const Placement& spares) {
  const Strings& user_options = request.mpi_options;
  const std::vector<Node> nodes = nodes_of(placement);
  MpiLaunch launch{.must_exclude_interfaces =
                       contains(user_options, "btl_tcp_if_exclude") ||
                       request.variables.contains(exclusion_variable) ||
                       std::ranges::any_of(placement.reports, has_exclusion) ||
                       std::ranges::any_of(spares.reports, has_exclusion)};
  std::set<std::string> hostnames = {"localhost", "localhost.localdomain"};
  // Names of our own: Open MPI cuts real ones at the first dot, and nothing needs to resolve these.
  for (const auto& [share, ranks] : nodes) {
    launch.hostfile += mpi_hostfile_line(share, ranks);
    const bool is_taken = !hostnames.insert(placement.reports[share].facts->hostname).second;
    if (is_taken && share > 0)
      launch.daemon_hostnames[share] = format_text("{}{}", mpi_host_prefix, share);
  }

  for (size_t i = 0; i < spares.reports.size(); ++i) {
    if (hostnames.insert(spares.reports[i].facts->hostname).second) continue;
    const size_t member = placement.shares.size() + i;
    launch.daemon_hostnames[member] = format_text("{}{}", mpi_host_prefix, member);
  }

  // mpirun refuses a setting that is given twice, or with its opposite, so the user's replaces
  // ours.
  const auto add = [&](const Strings& setting) {
    const std::string& name = setting[setting[0].ends_with("mca") ? 1 : 0];
    const std::string opposite =
        name.ends_with("_include") ? name.substr(0, name.rfind('_')) + "_exclude" : name;
    if (contains(user_options, name) || contains(user_options, opposite)) return;
    launch.arguments.insert(launch.arguments.end(), setting.begin(), setting.end());
  };
  add({"-np", std::to_string(placement.ranks())});
  add({"--hostfile", std::string(mpi_hostfile_name)});
  add({"--map-by", "slot"});
  add({"--bind-to", "none"});
  if (std::ranges::any_of(placement.reports,
                          [](const auto& host) { return host.facts->user == "root"; })) {
    add({"--allow-run-as-root"});
  }
  const Dialect& says = placement.reports.front().facts->environment.mpi_version.starts_with("4.")
                            ? version_4
                            : version_5;
  add({says.flag, "plm", says.shell});
  add({says.flag, "plm_" + says.shell + "_agent", std::string(hook_program)});
  if (nodes.size() > 1) {
    add({says.flag, "plm_" + says.shell + "_no_tree_spawn", "1"});
    add({says.flag, "routed_radix", std::to_string(nodes.size())});
    add({says.flag, says.runtime + "_keep_fqdn_hostnames", "1"});
    add({says.flag, says.interface_setting, network.ends.front().interface});
  }
  // Only transports whose path we have verified. On GPUs, MPI does no more than introduce the
  // ranks.
  add({"--mca", "pml", "ob1"});
  add({"--mca", "btl", "self," + says.shared_memory + (nodes.size() > 1 ? ",tcp" : "")});
  launch.arguments.insert(launch.arguments.end(), user_options.begin(), user_options.end());
  return launch;
}

}  // namespace clusterctl

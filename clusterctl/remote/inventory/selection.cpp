#include "clusterctl/remote/inventory/selection.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

// Every way to name each host. What an inventory calls it comes before its address.
std::multimap<std::string, Host> by_name(const std::vector<Host>& hosts) {
  std::multimap<std::string, Host> index;
  std::set<std::string> labels;
  for (const auto& host : hosts) labels.insert(lower(host.label));
  for (const auto& host : hosts) {
    index.emplace(lower(host.label), host);
    for (const auto& name : std::set{lower(host.name), lower(label_with_port(host))}) {
      if (!labels.contains(name)) index.emplace(name, host);
    }
  }
  return index;
}

void add_members(const std::string& group, const Inventory& inventory, std::vector<Host>& named) {
  require_group(inventory.groups, group);
  std::ranges::copy_if(inventory.hosts, std::back_inserter(named),
                       [&](const Host& host) { return contains(host.groups, group); });
}

// The hosts that a flag's lists name: as `known` has them, or else as they are written.
std::vector<Host> named_by(const std::string& flag, const Strings& lists, const Inventory& known) {
  const auto index = by_name(known.hosts);
  std::vector<Host> named;
  try {
    for (const auto& word : expand_ranges(join(words(join(lists, " ")), ","))) {
      if (word.starts_with('@')) {
        add_members(word.substr(1), known, named);
        continue;
      }
      const size_t name_start = word.rfind('@') + 1;
      auto [match, end] = index.equal_range(lower(word.substr(name_start)));
      if (match == end) named.push_back(parse_host(word));
      for (; match != end; ++match) {
        Host& host = named.emplace_back(match->second);
        if (name_start > 0) host.user = parse_host(word.substr(0, name_start) + host.name).user;
      }
    }
  } catch (const InputError& error) {
    throw InputError(flag + ": " + error.what(), error.fix());
  }
  return named;
}

}  // namespace

void require_group(const std::set<std::string>& groups, const std::string& name) {
  if (groups.contains(name)) return;
  throw InputError(format_text("there is no group called {}", name),
                   groups.empty()
                       ? "name the hostfile or inventory that has it with -f"
                       : "the groups are " + join_some({groups.begin(), groups.end()}, ", ", 12));
}

std::vector<Host> select_hosts(Inventory inventory, const HostSelection& selection) {
  std::vector<Host>& listed = inventory.hosts;
  const auto chosen =
      selection.only.empty() ? listed : named_by("--hosts", selection.only, inventory);

  std::set<std::string> known;
  listed.insert(listed.end(), chosen.begin(), chosen.end());
  for (const auto& host : listed) known.insert(host.label);
  std::set<std::string> left_out;
  for (const auto& host : named_by("--exclude", selection.excluded, inventory)) {
    if (!known.contains(host.label)) {
      throw InputError("--exclude: " + host.label + " is not one of the hosts",
                       "spell it as the hostfile does");
    }
    left_out.insert(host.label);
  }

  std::vector<Host> hosts;
  for (const auto& host : chosen) {
    if (!left_out.insert(host.label).second) continue;
    const auto problem = inventory.problems.find(host.label);
    if (problem != inventory.problems.end()) throw InputError(problem->second);
    hosts.push_back(host);
  }
  if (hosts.empty())
    throw InputError("no host is left", "name more with --hosts, or exclude fewer");
  return hosts;
}

}  // namespace clusterctl

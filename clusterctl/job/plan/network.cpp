#include "clusterctl/job/plan/network.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

// Each one that fails costs a probe's time limit.
constexpr size_t max_candidates = 6;
// A full mesh of a thousand hosts would overflow their neighbour tables.
constexpr size_t largest_mesh = 64;
constexpr size_t max_peers = 16;

using Attachments = std::vector<std::vector<Attachment>>;

bool is_allowed(const Attachment& end, const Strings& allowed) {
  return allowed.empty() || std::ranges::any_of(allowed, [&](const std::string& wanted) {
           const Strings parts = split(wanted, '/');
           if (parts.size() != 2) return wanted == end.interface;
           const int prefix = static_cast<int>(parse_integer(parts[1]).value_or(-1));
           const auto subnet = subnet_of(parts[0], prefix);
           return subnet && subnet == subnet_of(end.ip, prefix);
         });
}

void require_an_address_each(const Reports& hosts, const Attachments& attachments,
                             const Strings& allowed) {
  Strings without;
  Strings has;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (!attachments[i].empty()) continue;
    without.push_back(hosts[i].name);
    for (const auto& interface : hosts[i].facts->interfaces) {
      if (!interface.loopback && !contains(has, interface.name)) has.push_back(interface.name);
    }
  }
  if (without.empty()) return;
  throw Error(
      format_text("{}: no interface{} is up with an IPv4 address of its own (found: {})",
                  fold_names(without), allowed.empty() ? "" : " matching " + join(allowed, ","),
                  has.empty() ? "none" : join_some(has, ", ", 8)),
      allowed.empty() ? "give each host an IPv4 address that its peers can reach"
                      : "name one that every host has, or a subnet, or leave --interface out");
}

// False if the hostfile names none.
bool keep_hostfile_addresses(const Reports& hosts, Attachments& attachments) {
  for (size_t i = 0; i < hosts.size(); ++i) {
    const std::string& address = hosts[i].address;
    if (address.empty()) continue;
    std::erase_if(attachments[i], [&](const Attachment& end) { return end.ip != address; });
    if (!attachments[i].empty()) continue;
    throw Error(format_text("{}: no interface is up with the address {}", hosts[i].name, address),
                "correct address= in the hostfile");
  }
  return std::ranges::any_of(hosts, [](const HostReport& host) { return !host.address.empty(); });
}

// Adds the network in which each host uses its best address that `suits`, if every host has one.
void propose(std::vector<Network>& networks, const Attachments& attachments, Network network,
             const std::function<bool(size_t, const Attachment&)>& suits) {
  for (size_t host = 0; host < attachments.size(); ++host) {
    const auto end = std::ranges::find_if(attachments[host],
                                          [&](const Attachment& one) { return suits(host, one); });
    if (end == attachments[host].end()) return;
    network.ends.push_back(*end);
  }
  const bool is_new = std::ranges::none_of(networks, [&](const Network& known) {
    return std::ranges::equal(known.ends, network.ends, {}, &Attachment::ip, &Attachment::ip);
  });
  if (is_new) networks.push_back(std::move(network));
}

// Ordinary networks before overlays, then by their slowest link.
std::pair<bool, int64_t> drawbacks(const Network& network) {
  bool overlay = false;
  int64_t slowest = INT64_MAX;
  for (const auto& end : network.ends) {
    overlay |= end.overlay;
    slowest = std::min(slowest, end.speed_mbps.value_or(0));
  }
  return {overlay, -slowest};
}

}  // namespace

std::vector<Network> candidate_networks(const Reports& hosts, const Strings& allowed) {
  const bool one_machine = std::ranges::all_of(hosts, [&](const HostReport& host) {
    return host.facts->machine_id == hosts.front().facts->machine_id &&
           host.facts->user == hosts.front().facts->user;
  });
  if (one_machine && (allowed.empty() || contains(allowed, "lo"))) {
    const std::vector ends(hosts.size(), Attachment{"lo", "127.0.0.1", "127.0.0.0/8"});
    return {{ends, "loopback", "every rank is on one machine", false}};
  }

  Attachments attachments = attachments_of(hosts);
  for (auto& ends : attachments) {
    std::erase_if(ends, [&](const Attachment& end) { return !is_allowed(end, allowed); });
  }
  require_an_address_each(hosts, attachments, allowed);
  const bool is_named = !allowed.empty() || keep_hostfile_addresses(hosts, attachments);

  std::vector<Network> networks;
  const std::string named =
      allowed.empty() ? "named by address= in the hostfile" : "named by --interface";
  for (const auto& first : attachments.front()) {
    propose(networks, attachments,
            {{}, first.subnet, is_named ? named : "the fastest subnet that all hosts share"},
            [&](size_t, const Attachment& end) { return end.subnet == first.subnet; });
  }
  const std::string routed = is_named ? named : "the hosts reach each other through routers";
  propose(networks, attachments, {{}, "each host's fastest interface", routed},
          [](size_t, const Attachment&) { return true; });
  propose(
      networks, attachments, {{}, "the addresses that SSH came in on", routed},
      [&](size_t host, const Attachment& end) { return end.ip == hosts[host].facts->ssh_address; });
  propose(networks, attachments, {{}, "each host's default route", routed},
          [](size_t, const Attachment& end) { return end.default_route; });
  std::ranges::stable_sort(networks, {}, drawbacks);
  if (networks.size() > max_candidates) {
    // Hosts with eight fast ports must still get to try their plain one.
    networks.erase(networks.begin() + max_candidates / 2, networks.end() - max_candidates / 2);
  }
  return networks;
}

std::vector<size_t> peers_to_probe(size_t from, size_t hosts) {
  // Every daemon and runner must reach the first host, and rings go through the neighbours.
  std::set<size_t> peers = {0, (from + hosts - 1) % hosts};
  const size_t stride = hosts <= largest_mesh ? 1 : (hosts - 2) / max_peers + 1;
  for (size_t step = 1; step < hosts; step += stride) peers.insert((from + step) % hosts);
  peers.erase(from);
  return {peers.begin(), peers.end()};
}

std::optional<BrokenPath> judge_probe(const Network& network, size_t from, size_t to,
                                      const ProbeResult& result) {
  const auto broken = [=](std::string symptom, std::string fix) {
    return BrokenPath{from, to, std::move(symptom), std::move(fix)};
  };
  const std::string open_ports =
      "allow all TCP between the job's hosts in their firewall or security group";
  switch (result.outcome) {
    case ProbeOutcome::ok:
      if (result.seen_as == network.ends[from].ip) return std::nullopt;
      return broken(
          format_text("NAT changes the source address to {}, which Open MPI refuses",
                      result.seen_as),
          "stop masquerading between the hosts, or name a direct network with --interface");
    case ProbeOutcome::refused:
      return broken("a connection to a high port was refused", open_ports);
    case ProbeOutcome::no_answer:
      return broken("a connection to a high port got no answer", open_ports);
    case ProbeOutcome::no_route:
      return broken("there is no route, or a firewall rejects it",
                    "add a route between them, or " + open_ports);
    case ProbeOutcome::wrong_host:
      return broken("something else answers at that address",
                    "give each host an address of its own");
    case ProbeOutcome::large_packets_lost:
      return broken(
          format_text("small packets pass but large ones are lost (the MTUs are {} and {})",
                      network.ends[from].mtu, network.ends[to].mtu),
          "set one MTU on both hosts and on every switch between them");
  }
  return std::nullopt;
}

std::string describe_broken_paths(const Reports& hosts, const Network& network,
                                  const std::vector<BrokenPath>& paths) {
  std::vector<size_t> involved(hosts.size());
  for (const auto& path : paths) {
    ++involved[path.from];
    ++involved[path.to];
  }
  const auto worst = static_cast<size_t>(std::ranges::max_element(involved) - involved.begin());
  const BrokenPath& path = *std::ranges::find_if(
      paths, [&](const BrokenPath& one) { return one.from == worst || one.to == worst; });
  const auto end = [&](size_t host) {
    return format_text("{} ({} on {})", hosts[host].name, network.ends[host].ip,
                       network.ends[host].interface);
  };
  std::string text =
      format_text("no path from {} to {}: {}", end(path.from), end(path.to), path.symptom);
  if (paths.size() > 1) text += format_text("; {} paths are broken", paths.size());
  if (paths.size() > 1 && std::ranges::count(involved, paths.size()) == 1) {
    text += ", each with " + hosts[worst].name + " at one end";
  }
  return text;
}

}  // namespace clusterctl

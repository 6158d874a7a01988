// Which address each host of a job might use, and what probes between them mean.
#pragma once

#include "clusterctl/health/rules/addresses.hpp"
#include "common/model/probe_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Network {
  std::vector<Attachment> ends;  // One for each host.
  std::string name;
  std::string reason;
  bool needs_proof = true;
};

// Best first, and never empty. `allowed` holds interface names and subnets; empty allows any.
// Throws Error when a host has no address to offer.
std::vector<Network> candidate_networks(const Reports& hosts, const Strings& allowed);

// Whom host `from` probes: every other host, or in a large job the first host and a spread of
// others.
std::vector<size_t> peers_to_probe(size_t from, size_t hosts);

struct BrokenPath {
  size_t from = 0;
  size_t to = 0;
  std::string symptom;
  std::string fix;
};

// Nothing when the probe shows a good path.
std::optional<BrokenPath> judge_probe(const Network& network, size_t from, size_t to,
                                      const ProbeResult& result);

// "no path from a (10.0.0.1) to b (10.0.0.2): ...", for the host that is in most broken paths.
std::string describe_broken_paths(const Reports& hosts, const Network& network,
                                  const std::vector<BrokenPath>& paths);

}  // namespace clusterctl

// How hosts test the paths between them.
#pragma once

#include <array>
#include "common/model/replies.hpp"

namespace clusterctl {

// Answers peers' probes on a free port until the controller hangs up.
struct ListenForProbes {
  static constexpr std::string_view kind = "listen_for_probes";
  using Reply = Listening;
  std::string token;  // Tells this host from another that has the same address.
};

struct ProbeTarget {
  std::string address;
  int port = 0;
  std::string token;
};

enum class ProbeOutcome { ok, refused, no_route, no_answer, wrong_host, large_packets_lost };

constexpr auto enum_names(ProbeOutcome) {
  return std::to_array<std::string_view>(
      {"ok", "refused", "no_route", "no_answer", "wrong_host", "large_packets_lost"});
}

struct ProbeResult {
  ProbeOutcome outcome = ProbeOutcome::no_answer;
  std::string seen_as;  // Our address as the peer saw it.
};

struct ProbeResults {
  static constexpr std::string_view kind = "probe_results";
  std::vector<ProbeResult> results;
};

struct ProbePeers {
  static constexpr std::string_view kind = "probe_peers";
  using Reply = ProbeResults;
  std::string source_address;
  std::vector<ProbeTarget> targets;
  int64_t timeout_ms = 0;
};

}  // namespace clusterctl

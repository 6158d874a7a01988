// What `check --sudo`, `check --deep` and `top` ask.
#pragma once

#include "common/model/facts.hpp"
#include "common/model/probe_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct PrivilegedReply {
  static constexpr std::string_view kind = "guarded_facts";
  PrivilegedFacts facts;
};

struct GatherPrivileged {
  static constexpr std::string_view kind = "gather_guarded";
  using Reply = PrivilegedReply;
};

// Exchanges test data with each caller that knows the token, until the controller hangs up.
struct ListenForBandwidthTests {
  static constexpr std::string_view kind = "listen_for_bandwidth_tests";
  using Reply = Listening;
  std::string token;
};

struct Throughput {
  static constexpr std::string_view kind = "throughput";
  double sent_bytes_per_s = 0;
  double received_bytes_per_s = 0;
};

// Both ways at once, as in a ring all-reduce.
struct TestBandwidth {
  static constexpr std::string_view kind = "test_bandwidth";
  using Reply = Throughput;
  std::string source_address;
  ProbeTarget target;
  int64_t window_ms = 0;  // It comes after a quarter as long of warming up.
};

struct Load {
  static constexpr std::string_view kind = "load";
  GpuFacts gpu;
  int64_t cpu_percent = 0;  // Since the last such question.
  int64_t memory_mib = 0;
  int64_t available_mib = 0;
};

struct SampleLoad {
  static constexpr std::string_view kind = "sample_load";
  using Reply = Load;
  int64_t timeout_ms = 0;
};

}  // namespace clusterctl

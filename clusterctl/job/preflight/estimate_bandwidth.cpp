#include "clusterctl/job/preflight/estimate_bandwidth.hpp"

#include <algorithm>

#include "clusterctl/job/plan/network_advice.hpp"
#include "clusterctl/job/preflight/bandwidth_tests.hpp"

namespace clusterctl {
namespace {

// Clouds and virtual cards tell no speed, or a wrong one. A larger job gains even on a poor link.
constexpr size_t max_measured_hosts = 16;
constexpr Duration window = 100ms;

using Rates = std::vector<std::optional<double>>;

Task<> measure_pair(BandwidthTests& bandwidth_tests, const Plan& plan, size_t first, Rates& rates) {
  const auto end_of = [&](size_t i) {
    return BandwidthTests::End{plan.hosts[i].host, plan.hosts[i].spec.address};
  };
  try {
    const double rate = co_await bandwidth_tests.measure(end_of(first), end_of(first + 1), window);
    rates[first] = rates[first + 1] = rate;
  } catch (const Error&) {
    co_return;  // The card's own word stands.
  }
}

}  // namespace

Task<> estimate_bandwidth(Fleet& fleet, const Network& network, Plan& plan) {
  const size_t hosts = plan.hosts.size();
  const bool uses_rdma = plan.hosts.front().spec.expects_rdma;
  if (!plan.request.runs_trainer() || !network.needs_proof || uses_rdma || hosts < 2) co_return;
  Rates rates(hosts);
  for (size_t i = 0; i < hosts; ++i) {
    if (const auto mbps = network.ends[i].speed_mbps) rates[i] = static_cast<double>(*mbps) * 125e3;
  }
  if (hosts <= max_measured_hosts) {
    BandwidthTests bandwidth_tests(fleet);
    TaskGroup pairs;
    for (size_t i = 0; i + 1 < hosts; i += 2)
      pairs.spawn(measure_pair(bandwidth_tests, plan, i, rates));
    co_await pairs.join();
    const std::optional<double> partners = rates[hosts - 2];
    if (hosts % 2 == 1) co_await measure_pair(bandwidth_tests, plan, hosts - 2, rates);
    rates[hosts - 2] = std::max(partners, rates[hosts - 2]);
  }
  warn_of_slow_links(plan, rates);
}

}  // namespace clusterctl

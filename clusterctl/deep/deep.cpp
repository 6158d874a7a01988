#include "clusterctl/deep/deep.hpp"

#include <algorithm>

#include "clusterctl/deep/pairing.hpp"
#include "clusterctl/deep/probe_job.hpp"
#include "clusterctl/inventory/ranges.hpp"
#include "clusterctl/jobs/floods.hpp"
#include "clusterctl/plan/network.hpp"
#include "common/model/cuda.hpp"

namespace clusterctl {
namespace {

constexpr Duration flood_window = 300ms;
constexpr int64_t cpu_test_mib = 64;
// For CUDA, NCCL and the other tests.
constexpr int64_t spared_gpu_mib = 4096;

class Measurer {
public:
  Measurer(Fleet& fleet, Reports& reports, DeepOrder order)
      : reports_(reports),
        order_(std::move(order)),
        floods_(fleet),
        probes_(fleet, order_.request, order_.signatures) {
    measures_.hosts.resize(reports.size());
  }

  Task<std::optional<Measures>> run() {
    const bool has_finished = co_await ends_before(told_to_end(), measure());
    if (has_finished) co_return std::move(measures_);
    order_.on_progress("stopping the measurements");
    const bool is_clean = co_await probes_.call_off();
    if (is_clean) co_return std::nullopt;
    throw Error("interrupted, and some jobs named check-deep have not stopped yet",
                "they end by themselves within four minutes; clusterctl ps shows where they are");
  }

private:
  Task<> measure() {
    if (order_.tcp) co_await measure_tcp();
    if (order_.devices || order_.between) choose_shares();
    if (order_.devices) co_await measure_devices();
    if (order_.between) co_await measure_between();
    judge_measures(measures_, reports_);
  }

  void skip(size_t host, const std::string& why, const std::string& fix) {
    reports_[host].findings.push_back({"deep.skipped", Severity::skipped, why, fix});
  }

  Pairing pairing_called(const std::string& name) const {
    return {.all_pairs = order_.all_pairs, .on_round = [this, name](int round) {
              order_.on_progress(compose("measuring {} between pairs, round {}", name, round));
            }};
  }

  // A flood would slow its job, and the job the flood.
  bool is_at_work(size_t host) const {
    return std::ranges::any_of(reports_[host].facts->gpu.gpus,
                               [](const Gpu& gpu) { return !gpu.reserved_by.empty(); });
  }

  Task<> measure_tcp() {
    std::vector<size_t> hosts;
    Reports taking_part;
    for (size_t i = 0; i < reports_.size(); ++i) {
      if (!reports_[i].facts) continue;
      if (is_at_work(i)) {
        skip(i, "its network was not measured, since a job runs there", "wait for the job");
        continue;
      }
      hosts.push_back(i);
      taking_part.push_back(reports_[i]);
    }
    if (hosts.size() < 2) co_return;
    std::vector<Network> networks;
    try {
      networks = candidate_networks(taking_part, order_.request.interfaces);
    } catch (const Error& error) {
      for (const size_t host : hosts)
        skip(host, compose("TCP was not measured: {}", error.what()), error.fix());
    }
    // The best that works at all. Were one broken host to move us to another, it would stay hidden.
    for (const Network& network : networks) {
      const bool works = co_await flood_on(network, hosts);
      if (works) break;
    }
  }

  Task<bool> flood_on(const Network& network, std::vector<size_t> hosts) {
    Pairing pairing = pairing_called("TCP");
    std::map<size_t, std::string> addresses;
    for (size_t i = 0; i < hosts.size(); ++i) {
      addresses[hosts[i]] = network.ends[i].ip;
      pairing
          .kinds[compose("{} {}", network.ends[i].speed_mbps.value_or(0),
                         reports_[hosts[i]].facts->cpus.size())]
          .push_back(hosts[i]);
    }
    pairing.measure = [&](PairMeasure& pair) { return flood(pair, addresses); };
    Paired paired = co_await measure_in_pairs(reports_, std::move(pairing));
    const bool works =
        std::ranges::any_of(paired.pairs, [](const PairMeasure& pair) { return pair.rate > 0; });
    if (!works && !measures_.tcp.empty()) co_return false;
    measures_.network = network.name;
    measures_.tcp = std::move(paired.pairs);
    for (const auto& [host, standing] : paired.standings) measures_.hosts[host].tcp = standing;
    co_return works;
  }

  Task<> flood(PairMeasure& pair, const std::map<size_t, std::string>& addresses) {
    const Floods::End from{pair.first, addresses.at(pair.first)};
    const Floods::End to{pair.second, addresses.at(pair.second)};
    pair.transport = "TCP";
    pair.rate = co_await floods_.measure(from, to, flood_window);
  }

  void choose_shares() {
    for (size_t i = 0; i < reports_.size(); ++i) {
      const HostReport& report = reports_[i];
      if (!report.facts) continue;
      const bool has_gpus = report.facts->gpu.query != GpuQuery::no_tool;
      Share share{.host = i, .ranks = 1};
      std::vector<int> busy;
      for (const Gpu& gpu : report.facts->gpu.gpus) {
        why_taken(gpu).empty() ? share.gpus.push_back(gpu) : busy.push_back(gpu.index);
      }
      if (!busy.empty())
        skip(i, "these GPUs are taken, and were left alone: " + fold_numbers(busy), "");
      if (has_gpus && share.gpus.empty()) continue;
      const auto lack = std::ranges::find_if(report.findings, &Finding::blocks_job);
      if (lack != report.findings.end()) {
        skip(i, "its devices were not measured, since " + lack->message, lack->fix);
        continue;
      }
      if (has_gpus && report.facts->environment.trainer_has_cuda == false) {
        skip(i, "its GPUs were not measured, for want of a trainer with CUDA",
             compose("{}; then run clusterctl bootstrap", how_to_get_cuda_runtime));
        continue;
      }
      if (has_gpus) share.ranks = static_cast<int>(share.gpus.size());
      shares_[i] = std::move(share);
    }
  }

  Task<ProbeOutput> probe(std::vector<Share> shares, int64_t test_mib) {
    Placement placement{.on_gpus = !shares.front().gpus.empty()};
    for (const Share& share : shares) placement.add(share, reports_[share.host]);
    return probes_.run(std::move(placement), test_mib);
  }

  Task<> measure_devices() {
    order_.on_progress("measuring each host's devices");
    std::map<std::pair<std::string, std::vector<int>>, size_t> first_on_cpus;
    std::vector<std::pair<size_t, size_t>> twins;
    TaskGroup hosts;
    for (const auto& [host, share] : std::map(shares_)) {
      const HostFacts& facts = *reports_[host].facts;
      const size_t first =
          share.gpus.empty()
              ? first_on_cpus.try_emplace({facts.kernel_id, facts.cpus}, host).first->second
              : host;
      first == host ? hosts.spawn(measure_host(share)) : twins.push_back({host, first});
    }
    co_await hosts.join();
    // Containers on the same CPUs.
    for (const auto& [host, first] : twins) {
      measures_.hosts[host].devices = measures_.hosts[first].devices;
      measures_.hosts[host].inside_rate = measures_.hosts[first].inside_rate;
      measures_.hosts[host].inside_transport = measures_.hosts[first].inside_transport;
    }
  }

  Task<> measure_host(Share share) {
    const HostFacts& facts = *reports_[share.host].facts;
    int64_t test_mib = share.gpus.empty() ? cpu_test_mib : INT64_MAX;
    for (const Gpu& gpu : share.gpus) {
      test_mib = std::min(
          test_mib, std::max(cpu_test_mib, gpu.free_mib.value_or(0) * 9 / 10 - spared_gpu_mib));
    }
    // Two ranks, so that there is something to reduce.
    if (share.gpus.empty()) share.ranks = std::min(2, facts.cores);
    try {
      ProbeOutput output = co_await probe(std::vector(1, share), test_mib);
      HostMeasures& host = measures_.hosts[share.host];
      if (share.gpus.empty())
        host.devices.push_back(
            {.model = compose("{} cores of {}", facts.cores, facts.health.cpu_model)});
      for (size_t rank = 0; rank < output.ranks.size(); ++rank) {
        auto& told = output.ranks[rank];
        if (!share.gpus.empty()) {
          host.devices.push_back({.gpu = share.gpus[rank].index,
                                  .model = share.gpus[rank].name,
                                  .copy_rate = told["copy"]});
        }
        host.devices.back().flops += static_cast<double>(told["flops"]);
        host.devices.back().wrong += told["wrong"];
      }
      if (share.ranks > 1) host.inside_rate = output.ranks[0]["bus"];
      if (share.ranks > 1) host.inside_transport = share.gpus.empty() ? "MPI" : output.paths;
    } catch (const Error& error) {
      reports_[share.host].findings.push_back(
          {"deep.failed", Severity::fail,
           compose("the test of its devices failed: {}", error.what()), error.fix()});
      shares_.erase(share.host);
    }
  }

  // GPU hosts and CPU hosts cannot be in one job.
  Task<> measure_between() {
    for (const bool on_gpus : {true, false}) {
      Pairing pairing = pairing_called("all-reduce");
      for (const auto& [host, share] : shares_) {
        if (share.gpus.empty() == on_gpus || (!on_gpus && !order_.between_cpus)) continue;
        pairing.kinds[on_gpus ? compose("{} {}", share.ranks, share.gpus[0].name) : ""].push_back(
            host);
      }
      pairing.measure = [this](PairMeasure& pair) { return reduce(pair); };
      const Paired paired = co_await measure_in_pairs(reports_, std::move(pairing));
      measures_.between.insert(measures_.between.end(), paired.pairs.begin(), paired.pairs.end());
      for (const auto& [host, standing] : paired.standings)
        measures_.hosts[host].between = standing;
    }
  }

  Task<> reduce(PairMeasure& pair) {
    const std::vector<Share> both = {shares_.at(pair.first), shares_.at(pair.second)};
    ProbeOutput output = co_await probe(both, 0);
    for (auto& told : output.ranks) {
      if (told["wrong"] > 0) throw Error("the sums were wrong");
    }
    pair.rate = static_cast<double>(output.ranks[0]["bus"]);
    pair.transport =
        both[0].gpus.empty()
            ? "MPI over TCP"
            : output.network + (contains(output.paths, "GPUDirect") ? " with GPUDirect" : "");
  }

  Reports& reports_;
  DeepOrder order_;
  Floods floods_;
  Probes probes_;
  Measures measures_;
  std::map<size_t, Share> shares_;  // Of the hosts that can run the probe.
};

}  // namespace

Task<std::optional<Measures>> measure_fleet(Fleet& fleet, Reports& reports, DeepOrder order) {
  fleet.require_staying_connected();
  Measurer measurer(fleet, reports, std::move(order));
  co_return co_await measurer.run();
}

}  // namespace clusterctl

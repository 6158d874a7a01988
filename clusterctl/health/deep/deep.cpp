#include "clusterctl/health/deep/deep.hpp"

#include <algorithm>

#include "clusterctl/health/deep/pairing.hpp"
#include "clusterctl/health/deep/probe_job.hpp"
#include "clusterctl/job/plan/network.hpp"
#include "clusterctl/job/preflight/bandwidth_tests.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/model/cuda.hpp"

namespace clusterctl {
namespace {

constexpr Duration bandwidth_test_window = 300ms;
constexpr int64_t cpu_test_mib = 64;
// For CUDA, NCCL and the other tests.
constexpr int64_t spared_gpu_mib = 4096;

class Measurer {
public:
  Measurer(Fleet& fleet, Reports& reports, DeepSpec spec)
      : reports_(reports),
        spec_(std::move(spec)),
        bandwidth_tests_(fleet),
        probes_(fleet,
                {.environment = spec_.probes.environment,
                 .interfaces = spec_.probes.interfaces,
                 .variables = spec_.probes.variables,
                 .secret_names = spec_.probes.secret_names},
                spec_.signatures) {
    measures_.hosts.resize(reports.size());
  }

  Task<std::optional<Measures>> run() {
    const bool has_finished = co_await ends_before(told_to_end(), measure());
    if (has_finished) co_return std::move(measures_);
    spec_.on_progress("stopping the measurements");
    const bool is_clean = co_await probes_.cancel();
    if (is_clean) co_return std::nullopt;
    throw Error("interrupted, and some jobs named check-deep have not stopped yet",
                "they end by themselves within four minutes; clusterctl ps shows where they are");
  }

private:
  Task<> measure() {
    if (spec_.tcp) co_await measure_tcp();
    if (spec_.devices || spec_.between) choose_shares();
    if (spec_.devices) co_await measure_devices();
    if (spec_.between) co_await measure_between();
    judge_measures(measures_, reports_);
  }

  void skip(size_t host, const std::string& why, const std::string& fix) {
    reports_[host].findings.push_back({"deep.skipped", Severity::skipped, why, fix});
  }

  Pairing pairing_called(const std::string& name) const {
    return {.all_pairs = spec_.all_pairs, .on_round = [this, name](int round) {
              spec_.on_progress(format_text("measuring {} between pairs, round {}", name, round));
            }};
  }

  // A bandwidth test would slow its job, and the job would slow the test.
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
      networks = candidate_networks(taking_part, spec_.probes.interfaces);
    } catch (const Error& error) {
      for (const size_t host : hosts)
        skip(host, format_text("TCP was not measured: {}", error.what()), error.fix());
    }
    // The best that works at all. Were one broken host to move us to another, it would stay hidden.
    for (const Network& network : networks) {
      const bool works = co_await send_test_data(network, hosts);
      if (works) break;
    }
  }

  Task<bool> send_test_data(const Network& network, std::vector<size_t> hosts) {
    Pairing pairing = pairing_called("TCP");
    std::map<size_t, std::string> addresses;
    for (size_t i = 0; i < hosts.size(); ++i) {
      addresses[hosts[i]] = network.ends[i].ip;
      pairing
          .kinds[format_text("{} {}", network.ends[i].speed_mbps.value_or(0),
                             reports_[hosts[i]].facts->cpus.size())]
          .push_back(hosts[i]);
    }
    pairing.measure = [&](PairMeasure& pair) { return bandwidth_test(pair, addresses); };
    Paired paired = co_await measure_in_pairs(reports_, std::move(pairing));
    const bool works =
        std::ranges::any_of(paired.pairs, [](const PairMeasure& pair) { return pair.rate > 0; });
    if (!works && !measures_.tcp.empty()) co_return false;
    measures_.network = network.name;
    measures_.tcp = std::move(paired.pairs);
    for (const auto& [host, score] : paired.scores) measures_.hosts[host].tcp = score;
    co_return works;
  }

  Task<> bandwidth_test(PairMeasure& pair, const std::map<size_t, std::string>& addresses) {
    const BandwidthTests::End from{pair.first, addresses.at(pair.first)};
    const BandwidthTests::End to{pair.second, addresses.at(pair.second)};
    pair.transport = "TCP";
    pair.rate = co_await bandwidth_tests_.measure(from, to, bandwidth_test_window);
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
        skip(i, "these GPUs are in use, and were not measured: " + fold_numbers(busy), "");
      if (has_gpus && share.gpus.empty()) continue;
      const auto lack = std::ranges::find_if(report.findings, &Finding::blocks_job);
      if (lack != report.findings.end()) {
        skip(i, "its devices were not measured, since " + lack->message, lack->fix);
        continue;
      }
      if (has_gpus && report.facts->environment.trainer_has_cuda == false) {
        skip(i, "its GPUs were not measured, because no trainer with CUDA is installed",
             "run clusterctl bootstrap, which installs the CUDA runtime or says how to get it");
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
    spec_.on_progress("measuring each host's devices");
    std::map<std::pair<std::string, std::vector<int>>, size_t> first_on_cpus;
    std::vector<std::pair<size_t, size_t>> aliases;
    TaskGroup hosts;
    for (const auto& [host, share] : std::map(shares_)) {
      const HostFacts& facts = *reports_[host].facts;
      const size_t first =
          share.gpus.empty()
              ? first_on_cpus.try_emplace({facts.kernel_id, facts.cpus}, host).first->second
              : host;
      first == host ? hosts.spawn(measure_host(share)) : aliases.push_back({host, first});
    }
    co_await hosts.join();
    // Containers on the same CPUs.
    for (const auto& [host, first] : aliases) {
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
            {.model = format_text("{} cores of {}", facts.cores, facts.health.cpu_model)});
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
           format_text("the test of its devices failed: {}", error.what()), error.fix()});
      shares_.erase(share.host);
    }
  }

  // GPU hosts and CPU hosts cannot be in one job.
  Task<> measure_between() {
    for (const bool on_gpus : {true, false}) {
      Pairing pairing = pairing_called("all-reduce");
      for (const auto& [host, share] : shares_) {
        if (share.gpus.empty() == on_gpus || (!on_gpus && !spec_.between_cpus)) continue;
        pairing.kinds[on_gpus ? format_text("{} {}", share.ranks, share.gpus[0].name) : ""]
            .push_back(host);
      }
      pairing.measure = [this](PairMeasure& pair) { return reduce(pair); };
      const Paired paired = co_await measure_in_pairs(reports_, std::move(pairing));
      measures_.between.insert(measures_.between.end(), paired.pairs.begin(), paired.pairs.end());
      for (const auto& [host, score] : paired.scores) measures_.hosts[host].between = score;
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
  DeepSpec spec_;
  BandwidthTests bandwidth_tests_;
  Probes probes_;
  Measures measures_;
  std::map<size_t, Share> shares_;  // Of the hosts that can run the probe.
};

}  // namespace

Task<std::optional<Measures>> measure_fleet(Fleet& fleet, Reports& reports, DeepSpec spec) {
  fleet.require_staying_connected();
  Measurer measurer(fleet, reports, std::move(spec));
  co_return co_await measurer.run();
}

}  // namespace clusterctl

#include "clusterctl/health/deep/measures.hpp"

#include <algorithm>
#include <map>

#include "clusterctl/health/deep/pair_search.hpp"
#include "clusterctl/health/rules/fast_network.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr double slow_gpu_share = 0.8;
constexpr double slow_cpu_share = 0.5;  // Other programs may be using it.

// Azure's figures for hosts with eight of them, at larger sizes than ours. A host far below them is
// slow even where every host is.
struct Reference {
  const char* model;
  double inside_rate;
  double copy_rate;
};
constexpr auto references = std::to_array<Reference>({{"V100-SXM2", 110e9, 9e9},
                                                      {"A100-SXM4", 228e9, 21e9},
                                                      {"H100 80GB HBM3", 460e9, 48e9},
                                                      {"H200", 431e9, 48e9}});

std::string three_digits(double value, const char* unit) {
  return format_text("{:.{}f} {}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2, unit);
}

struct Sample {
  HostReport* host;
  std::string subject;
  double value;
  double floor = 0;
};
using Samples = std::map<std::string, std::vector<Sample>>;  // By what makes them alike.

void flag_outliers(const Samples& samples, double share, const Finding& finding,
                   std::string (*text)(double)) {
  for (const auto& [kind, alike] : samples) {
    std::vector<double> values;
    for (const Sample& sample : alike) values.push_back(sample.value);
    const double median = alike.size() >= fewest_to_compare ? upper_median(values) : 0;
    for (const auto& [host, subject, value, floor] : alike) {
      if (value >= share * median && value >= floor) continue;
      host->findings.emplace_back(finding).message =
          value < share * median
              ? format_text("{} {}, under {:.0f}% of the median, {}", subject, text(value),
                            100 * share, text(median))
              : format_text("{} {}, under the {} that is the minimum for this model", subject,
                            text(value), text(floor));
    }
  }
}

// An H200 NVL is a card, with bridges at most.
Reference reference_for(const std::string& model) {
  const auto* found = std::ranges::find_if(references, [&](const Reference& one) {
    return contains(model, one.model) && !contains(model, "NVL");
  });
  return found != references.end() ? *found : Reference{};
}

void judge_devices(const Measures& measures, Reports& reports) {
  Samples gpus;
  Samples cpus;
  Samples copies;
  Samples insides;
  for (size_t i = 0; i < reports.size(); ++i) {
    const HostMeasures& host = measures.hosts[i];
    for (const DeviceMeasure& device : host.devices) {
      const std::string name = device.gpu ? format_text("GPU {}", *device.gpu) : "its CPU";
      (device.gpu ? gpus : cpus)[device.model].push_back(
          {&reports[i], name + " reaches", device.flops});
      if (device.copy_rate) {
        copies[device.model].push_back({&reports[i], "copies to " + name + " reach",
                                        *device.copy_rate,
                                        reference_for(device.model).copy_rate / 4});
      }
      if (device.wrong == 0) continue;
      reports[i].findings.push_back(
          {"deep.wrong", Severity::fail,
           format_text("{} gave {}", name, counted(device.wrong, "wrong result")),
           "do not train on it, and have it replaced"});
    }
    if (!host.inside_rate || host.devices.empty() || !host.devices[0].gpu) continue;
    const std::string& model = host.devices[0].model;
    insides[format_text("{} {}", host.devices.size(), model)].push_back(
        {&reports[i], "all-reduce among its GPUs reaches", *host.inside_rate,
         host.devices.size() == 8 ? reference_for(model).inside_rate / 2 : 0});
  }
  flag_outliers(gpus, slow_gpu_share,
                {"deep.compute", Severity::fail, "", "check its cooling and its power limit"},
                flops_text);
  flag_outliers(cpus, slow_cpu_share,
                {"deep.compute", Severity::warn, "", "see what else runs there, and its cooling"},
                flops_text);
  flag_outliers(copies, slow_share,
                {"deep.copy", Severity::warn, "", "reseat the GPU and its riser"}, bytes_text);
  flag_outliers(insides, slow_share,
                {"deep.inside", Severity::fail, "", "check its NVLinks, Fabric Manager and ACS"},
                bytes_text);
}

struct PairKind {
  const char* check;
  const char* name;
  std::optional<Score> HostMeasures::* score;
  std::string (*text)(double);
};

void judge_pairs(const Measures& measures, const std::vector<PairMeasure>& pairs,
                 const PairKind& kind, Reports& reports) {
  const auto is_slow = [&](size_t host) {
    return (measures.hosts[host].*kind.score).value_or(Score()).is_slow;
  };
  std::vector<std::string> errors(reports.size());
  std::vector<int> partners(reports.size());
  for (const PairMeasure& pair : pairs) {
    for (const size_t host : {pair.first, pair.second}) {
      ++partners[host];
      if (!pair.error.empty()) errors[host] = pair.error;
    }
    if (pair.error.empty() || is_slow(pair.first) || is_slow(pair.second)) continue;
    reports[pair.first].findings.push_back(
        {"deep.path", Severity::warn,
         format_text("{} to {} failed: {}", kind.name, reports[pair.second].name, pair.error),
         "look for a firewall on either, or a bad route between them"});
  }
  for (size_t i = 0; i < reports.size(); ++i) {
    if (!is_slow(i)) continue;
    const Score& score = *(measures.hosts[i].*kind.score);
    if (score.rate == 0) {
      reports[i].findings.push_back(
          {kind.check, Severity::fail,
           format_text("{} failed with every partner: {}", kind.name,
                       errors[i].empty() ? "no data arrived" : errors[i]),
           "open the firewall between the hosts, check the MTU, or choose with --interface"});
    } else {
      reports[i].findings.push_back(
          {kind.check, Severity::fail,
           format_text("{} reaches {} at best in {}, under {:.0f}% of the usual {}", kind.name,
                       kind.text(score.rate), counted(partners[i], "pairing"), 100 * slow_share,
                       kind.text(score.usual)),
           "check its cable, its network card and its switch port"});
    }
  }
}

void judge_transports(const Measures& measures, Reports& reports) {
  for (const PairMeasure& pair : measures.between) {
    const auto is_equipped = [&](size_t host) {
      return !fast_ports(reports[host].facts->health).empty();
    };
    if (!contains(pair.transport, "Socket") || !is_equipped(pair.first) ||
        !is_equipped(pair.second))
      continue;
    for (const size_t host : {pair.first, pair.second}) {
      std::vector<Finding>& findings = reports[host].findings;
      if (std::ranges::count(findings, "deep.transport", &Finding::check) > 0) continue;
      findings.push_back({"deep.transport", Severity::warn,
                          "NCCL fell back to TCP, although RDMA ports are active",
                          "correct any rdma finding, and unset NCCL_IB_DISABLE; a job with "
                          "--setenv NCCL_DEBUG=INFO "
                          "shows why NCCL skipped the ports"});
    }
  }
}

}  // namespace

void judge_measures(const Measures& measures, Reports& reports) {
  judge_devices(measures, reports);
  judge_pairs(measures, measures.tcp, {"deep.tcp", "TCP", &HostMeasures::tcp, bits_text}, reports);
  judge_pairs(measures, measures.between,
              {"deep.between", "all-reduce", &HostMeasures::between, bytes_text}, reports);
  judge_transports(measures, reports);
}

std::string bits_text(double bytes_per_s) {
  return bytes_per_s < 125e6 ? three_digits(bytes_per_s / 125e3, "Mb/s")
                             : three_digits(bytes_per_s / 125e6, "Gb/s");
}

std::string bytes_text(double bytes_per_s) {
  return bytes_per_s < 1e9 ? three_digits(bytes_per_s / 1e6, "MB/s")
                           : three_digits(bytes_per_s / 1e9, "GB/s");
}

std::string flops_text(double flops) {
  return flops < 1e12 ? three_digits(flops / 1e9, "GFLOP/s")
                      : three_digits(flops / 1e12, "TFLOP/s");
}

}  // namespace clusterctl

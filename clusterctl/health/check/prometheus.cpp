#include <set>

#include "clusterctl/health/check/check_result.hpp"
#include "clusterctl/health/rules/readings.hpp"
#include "common/model/enum_name.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// A metric's samples must stand together, and none may be given twice.
class Exposition {
public:
  void add(const std::string& name, const char* help, const Variables& labels, double value) {
    Strings pairs;
    for (const auto& [label, text] : labels) {
      std::string escaped;
      for (const char letter : printable(text)) {
        if (letter == '"' || letter == '\\') escaped += '\\';
        escaped += letter;
      }
      pairs.push_back(format_text("{}=\"{}\"", label, escaped));
    }
    const std::string series =
        "clusterctl_" + name + (pairs.empty() ? "" : "{" + join(pairs, ",") + "}");
    std::string& family = families_[name];
    if (family.empty())
      family = format_text("# HELP clusterctl_{0} {1}\n# TYPE clusterctl_{0} gauge\n", name, help);
    if (series_.insert(series).second) family += format_text("{} {}\n", series, value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

private:
  std::map<std::string, std::string> families_;
  std::set<std::string> series_;
};

void add_facts(Exposition& out, const std::string& host, const HostFacts& facts) {
  for (const auto& [name, text] : readings_of(facts)) {
    if (const Count number = parse_integer(text)) {
      out.add("reading", "What --expect can test.", {{"host", host}, {"name", name}},
              static_cast<double>(*number));
    }
  }
  for (const auto& [name, count] : counters_of(facts)) {
    out.add("errors", "Errors that a part has counted.", {{"host", host}, {"name", name}},
            static_cast<double>(count));
  }
  for (const Gpu& gpu : facts.gpu.gpus) {
    if (!gpu.health.celsius) continue;
    out.add("gpu_celsius", "A GPU's temperature.",
            {{"host", host}, {"gpu", std::to_string(gpu.index)}},
            static_cast<double>(*gpu.health.celsius));
  }
}

void add_measures(Exposition& out, const std::string& host, const HostMeasures& measures) {
  const auto add_rate = [&](const char* path, double rate) {
    out.add("bus_bytes_per_second", "Bus bandwidth, at best.", {{"host", host}, {"path", path}},
            rate);
  };
  if (measures.tcp) add_rate("tcp", measures.tcp->rate);
  if (measures.between) add_rate("between", measures.between->rate);
  if (measures.inside_rate) add_rate("inside", *measures.inside_rate);
  for (const DeviceMeasure& device : measures.devices) {
    out.add("matrix_flops", "Matrix throughput.",
            {{"host", host}, {"device", device.gpu ? std::to_string(*device.gpu) : "cpu"}},
            device.flops);
  }
}

}  // namespace

std::string check_prometheus(const CheckResult& result) {
  Exposition out;
  out.add("check_timestamp_seconds", "When the check ran.", {},
          static_cast<double>(result.time_us) / 1e6);
  for (size_t i = 0; i < result.reports.size(); ++i) {
    const HostReport& report = result.reports[i];
    out.add("host_status", "0 ok, 1 warn, 2 fail, 3 unreachable.", {{"host", report.name}},
            static_cast<int>(report.status()));
    for (const Finding& finding : report.findings) {
      out.add("finding", "1 for each finding.",
              {{"host", report.name},
               {"check", finding.check},
               {"severity", std::string(name_of(finding.severity))}},
              1);
    }
    if (report.facts) add_facts(out, report.name, *report.facts);
    if (result.measures) add_measures(out, report.name, result.measures->hosts[i]);
  }
  return out.text();
}

}  // namespace clusterctl

#include <algorithm>
#include <set>

#include "clusterctl/health/check/check_result.hpp"

namespace clusterctl {
namespace {

Colour colour_for(const HostReport& report, const char* check) {
  const auto finding = std::ranges::find(report.findings, check, &Finding::check);
  if (finding == report.findings.end()) return Colour::none;
  return finding->severity == Severity::fail ? Colour::red : Colour::yellow;
}

}  // namespace

// A host's slowest device stands for it, since that sets its pace.
std::vector<Row> measure_rows(const CheckResult& result) {
  const Measures& measures = *result.measures;
  std::vector<std::set<std::string>> transports(result.reports.size());
  for (const PairMeasure& pair : measures.between) {
    if (pair.transport.empty()) continue;
    transports[pair.first].insert(pair.transport);
    transports[pair.second].insert(pair.transport);
  }
  std::vector<Row> rows = {
      {{"HOST"}, {"MATRIX"}, {"COPY"}, {"INSIDE"}, {"TCP"}, {"BETWEEN"}, {"THROUGH"}}};
  for (size_t i = 0; i < result.reports.size(); ++i) {
    const HostReport& report = result.reports[i];
    const HostMeasures& host = measures.hosts[i];
    if (host.devices.empty() && !host.tcp && !host.between) continue;
    Row& row = rows.emplace_back(rows[0].size());
    row[0] = {report.name};
    if (!host.devices.empty()) {
      const auto copy = std::ranges::min(host.devices, {}, &DeviceMeasure::copy_rate).copy_rate;
      row[1] = {flops_text(std::ranges::min(host.devices, {}, &DeviceMeasure::flops).flops),
                colour_for(report, "deep.compute")};
      if (copy) row[2] = {bytes_text(*copy), colour_for(report, "deep.copy")};
    }
    if (host.inside_rate)
      row[3] = {bytes_text(*host.inside_rate), colour_for(report, "deep.inside")};
    if (host.tcp) row[4] = {bits_text(host.tcp->rate), colour_for(report, "deep.tcp")};
    if (host.between) row[5] = {bytes_text(host.between->rate), colour_for(report, "deep.between")};
    row[6] = {join(Strings(transports[i].begin(), transports[i].end()), ", "),
              colour_for(report, "deep.transport")};
  }
  return rows;
}

}  // namespace clusterctl

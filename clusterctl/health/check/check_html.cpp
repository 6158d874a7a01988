#include <algorithm>

#include "clusterctl/health/check/check_result.hpp"
#include "clusterctl/health/deep/pair_search.hpp"
#include "clusterctl/ui/findings.hpp"
#include "clusterctl/ui/html.hpp"
#include "common/model/enum_name.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

// Blue is usual, and the slower the redder, which those blind to red and green can tell too.
constexpr std::array shades = {"#a50f15", "#ef6548", "#fdbb84", "#c6dbef", "#6baed6"};
constexpr std::array bounds = {0.2, 0.4, slow_share, 0.85};
constexpr const char* failed_shade = "#222";

const char* shade_of(double share) {
  return shades.at(std::ranges::upper_bound(bounds, share) - bounds.begin());
}

std::string legend(double median, std::string (*text)(double)) {
  const auto swatch = [](const char* shade) {
    return format_text("<span style=\"color:{}\">&#9632;</span> ", shade);
  };
  std::string html = "<p>" + swatch(failed_shade) + "failed &nbsp; ";
  for (size_t i = 0; i < bounds.size(); ++i)
    html += format_text("{}under {:.0f}% &nbsp; ", swatch(shades.at(i)), 100 * bounds.at(i));
  return html + format_text("{}near the median, {}. Grey pairs were not measured.</p>\n",
                            swatch(shades.back()), text(median));
}

// A slow host shows as a cross.
std::string heat_map(const Reports& reports, const std::vector<PairMeasure>& measured,
                     std::string (*text)(double)) {
  std::map<std::pair<size_t, size_t>, const PairMeasure*> best;
  std::map<size_t, size_t> places;
  for (const PairMeasure& pair : measured) {
    const PairMeasure*& kept = best[std::minmax(pair.first, pair.second)];
    if (kept == nullptr || pair.rate > kept->rate) kept = &pair;
    places[pair.first] = places[pair.second] = 0;
  }
  size_t count = 0;
  size_t longest = 0;
  for (auto& [host, place] : places) {
    place = count++;
    longest = std::max(longest, reports[host].name.size());
  }
  std::vector<double> rates;
  for (const auto& [hosts, pair] : best) rates.push_back(pair->rate);
  const double median = std::max(1.0, upper_median(rates));
  const size_t cell = std::clamp<size_t>(900 / count, 3, 34);
  const size_t margin = 7 * std::min<size_t>(longest, 40) + 10;
  std::string svg = format_text(
      "<svg role=img width={0} viewBox=\"0 0 {0} {0}\"><rect x={1} y={1} width={2} height={2} "
      "fill=\"#f0f2f5\"/>\n",
      margin + count * cell, margin, count * cell);
  const size_t label_step = (12 + cell - 1) / cell;
  for (const auto& [host, place] : places) {
    const bool has_failed = reports[host].status() >= HostStatus::fail;
    if (place % label_step != 0 && !has_failed) continue;
    svg += format_text(
        "<g fill=\"{3}\"><text x={0} y={1} text-anchor=end>{2}</text><text "
        "transform=\"translate({1} {0}) rotate(-90)\">{2}</text></g>\n",
        margin - 5, margin + place * cell + cell / 2 + 4, html_text(reports[host].name),
        has_failed ? "#b81f2d" : "#1c2330");
  }
  for (const auto& [hosts, pair] : best) {
    const std::string title =
        format_text("{} and {}: {}", reports[hosts.first].name, reports[hosts.second].name,
                    pair->error.empty() ? text(pair->rate) + ", " + pair->transport : pair->error);
    for (const auto& [row, column] : {hosts, std::pair(hosts.second, hosts.first)}) {
      svg += format_text(
          "<rect x={0} y={1} width={2} height={2} fill=\"{3}\"><title>{4}</title></rect>\n",
          margin + places[column] * cell, margin + places[row] * cell, cell - (cell > 5 ? 1 : 0),
          pair->rate > 0 ? shade_of(pair->rate / median) : failed_shade, html_text(title));
    }
  }
  return legend(median, text) + svg + "</svg>\n";
}

std::string findings_part(const Reports& reports) {
  std::vector<Row> rows = {{{"HOSTS"}, {"SEVERITY"}, {"CHECK"}, {"FINDING"}, {"FIX"}}};
  for (const auto& [finding, hosts] : fold_findings(reports)) {
    rows.push_back({{hosts, Colour::bold},
                    {std::string(name_of(finding.severity)), colour_of(finding.severity)},
                    {finding.check, Colour::dim},
                    {finding.message},
                    {finding.fix}});
  }
  return "<h2>Findings</h2>\n" + (rows.size() > 1 ? html_table(rows) : "<p>None.</p>\n");
}

std::string measures_part(const CheckResult& result) {
  const Measures& measures = *result.measures;
  std::string html;
  if (!measures.tcp.empty()) {
    html += "<h2>TCP between hosts</h2>\n<p>On " + html_text(measures.network) +
            ", the slower direction while both are full.</p>\n" +
            heat_map(result.reports, measures.tcp, bits_text);
  }
  if (!measures.between.empty()) {
    html += "<h2>All-reduce between hosts</h2>\n" +
            heat_map(result.reports, measures.between, bytes_text);
  }
  return html +
         "<h2>Measurements</h2>\n<p>Matrix and copy are those of a host's slowest device. Inside "
         "and between are all-reduce bus "
         "bandwidth, as nccl-tests computes it. TCP and between are those with its best "
         "partner.</p>\n" +
         html_table(measure_rows(result));
}

// What a vendor asks for first.
std::string parts_of_unhealthy_hosts(const Reports& reports) {
  std::vector<Row> rows = {
      {{"HOST"}, {"GPU"}, {"MODEL"}, {"BUS"}, {"SERIAL"}, {"UUID"}, {"VBIOS"}}};
  for (const HostReport& report : reports) {
    if (report.status() != HostStatus::fail) continue;
    for (const Gpu& gpu : report.facts->gpu.gpus) {
      rows.push_back({{report.name},
                      {std::to_string(gpu.index)},
                      {gpu.name},
                      {gpu.bus_id},
                      {gpu.health.serial},
                      {gpu.uuid},
                      {gpu.health.vbios}});
    }
  }
  return rows.size() > 1 ? "<h2>The GPUs of hosts that fail</h2>\n" + html_table(rows) : "";
}

}  // namespace

std::string check_html(const CheckResult& result) {
  std::string body = format_text("<p>{}. {}</p>\n", local_time(result.time_us, "%F %T %Z"),
                                 html_text(tally(result.reports)));
  body += findings_part(result.reports);
  if (result.measures) body += measures_part(result);
  body += "<h2>Hosts</h2>\n" + html_table(summary_rows(result.reports)) +
          parts_of_unhealthy_hosts(result.reports);
  return html_page("clusterctl check", body);
}

}  // namespace clusterctl

#include <algorithm>
#include <map>

#include "clusterctl/health/check/check_result.hpp"
#include "clusterctl/health/rules/addresses.hpp"
#include "clusterctl/health/rules/readings.hpp"
#include "clusterctl/ui/findings.hpp"
#include "clusterctl/ui/groups.hpp"
#include "common/model/enum_name.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

Colour status_colour(HostStatus status) {
  return status == HostStatus::ok     ? Colour::green
         : status == HostStatus::warn ? Colour::yellow
                                      : Colour::red;
}

// Two digits, so that hosts whose firmware keeps a few MiB more still share a row.
std::string rounded_gib(int64_t mib) {
  const double gib = static_cast<double>(mib) / 1024;
  if (gib >= 1000) return format_text("{:.1f} TiB", gib / 1024);
  return gib < 3.5 ? format_text("{:.1f} GiB", gib) : format_text("{:.0f} GiB", gib);
}

std::string speed_text(std::optional<int64_t> mbps) {
  if (!mbps) return {};
  return *mbps < 1000 ? format_text("{}M", *mbps)
                      : format_text("{}G", static_cast<double>(*mbps) / 1000);
}

std::string gpu_summary(const GpuFacts& facts) {
  if (facts.gpus.empty())
    return facts.query == GpuQuery::hung || facts.query == GpuQuery::failed ? "?" : "none";
  std::map<std::string, int> models;
  for (const auto& gpu : facts.gpus) {
    constexpr std::string_view maker = "NVIDIA ";
    const std::string name = gpu.name.starts_with(maker) ? gpu.name.substr(maker.size()) : gpu.name;
    const bool size_in_name = contains(name, "GB ") || name.ends_with("GB");
    ++models[gpu.memory_mib && !size_in_name ? name + " " + rounded_gib(*gpu.memory_mib) : name];
  }
  Strings parts;
  for (const auto& [model, count] : models) parts.push_back(format_text("{} × {}", count, model));
  return join(parts, ", ");
}

std::string network_summary(const std::vector<Attachment>& attachments) {
  if (attachments.empty()) return {};
  const Attachment& best = attachments.front();
  const auto others = std::count_if(attachments.begin() + 1, attachments.end(),
                                    [](const Attachment& one) { return !one.overlay; });
  return join(words(format_text("{} {} {} mtu {} {}", best.interface, best.subnet,
                                speed_text(best.speed_mbps), best.mtu,
                                others > 0 ? format_text("+{}", others) : "")),
              " ");
}

std::string rdma_summary(const HostHealth& health) {
  std::map<std::string, int> kinds;
  for (const RdmaPort& port : health.rdma_ports) {
    const std::string layer = port.link_layer == "InfiniBand" ? "IB"
                              : port.link_layer == "Ethernet" ? "RoCE"
                                                              : port.link_layer;
    if (port.is_active()) ++kinds[format_text("{}G {}", port.gbps, layer)];
  }
  Strings parts;
  for (const auto& [kind, count] : kinds) parts.push_back(format_text("{} × {}", count, kind));
  return join(parts, ", ");
}

Strings summary(const HostReport& report, const std::vector<Attachment>& attachments) {
  Strings cells = {std::string(name_of(report.status()))};
  if (!report.facts) return cells;
  const HostFacts& facts = *report.facts;
  const auto free =
      std::ranges::count_if(facts.gpu.gpus, [](const Gpu& gpu) { return why_taken(gpu).empty(); });
  cells.insert(cells.end(),
               {gpu_summary(facts.gpu), facts.gpu.gpus.empty() ? "" : std::to_string(free),
                facts.gpu.driver_version, facts.gpu.cuda_version, std::to_string(facts.cpus.size()),
                rounded_gib(facts.memory_mib), network_summary(attachments),
                rdma_summary(facts.health), facts.environment.mpi_version});
  return cells;
}

void show_details(const HostReport& report) {
  const HostFacts& facts = *report.facts;
  const auto mib = [](std::optional<int64_t> size) { return size ? std::to_string(*size) : "?"; };
  std::vector<Row> rows;
  for (const auto& gpu : facts.gpu.gpus) {
    rows.push_back({{format_text("GPU {}", gpu.index)},
                    {gpu.name},
                    {format_text("{} of {} MiB free", mib(gpu.free_mib), mib(gpu.memory_mib))},
                    {why_taken(gpu), Colour::yellow}});
  }
  for (const auto& interface : facts.interfaces) {
    if (interface.loopback) continue;
    Strings addresses;
    for (const auto& [ip, prefix] : interface.addresses)
      addresses.push_back(format_text("{}/{}", ip, prefix));
    rows.push_back({{interface.name},
                    {join(addresses, " ")},
                    {std::string(trim(format_text("{} mtu {}", speed_text(interface.speed_mbps),
                                                  interface.mtu)))},
                    {interface.up ? "" : "down", Colour::yellow}});
  }
  rows.push_back(
      {{"trainer"}, {facts.environment.trainer.empty() ? "missing" : facts.environment.trainer}});
  rows.push_back(
      {{"mpirun"}, {facts.environment.mpirun.empty() ? "missing" : facts.environment.mpirun}});
  Console::results().line("");
  Console::results().line(format_text("{} ({}@{}, through {})", report.name, facts.user,
                                      facts.hostname, report.transport),
                          Colour::bold);
  show_table(Console::results(), rows, false, "  ");
  Row readings = {{" "}};
  for (const auto& [name, value] : readings_of(facts)) {
    if (!value.empty())
      readings.push_back({format_text(" {}={}", name, shell_quote(value)), Colour::dim});
  }
  show_wrapped(Console::results(), readings, 2);
}

// On a narrow terminal, the columns that matter least make way.
void show_summary(const Console& console, std::vector<Row> rows) {
  for (const char* header : {"OPEN MPI", "CUDA", "RAM", "CPUS", "NETWORK", "FREE", "RDMA"}) {
    if (console.columns() == 0 || table_width(rows) <= console.columns()) break;
    const size_t column = std::ranges::find(rows[0], header, &Cell::text) - rows[0].begin();
    for (Row& row : rows) {
      if (column < row.size()) row[column].text.clear();
    }
  }
  show_table(console, rows, true);
}

void show_changes(const Console& console, const CheckResult& result) {
  HostGroups<std::string> changes;
  for (const auto& [host, text] : result.changes) changes.add(text, host);
  console.line("");
  console.line(format_text("{} since {}", changes.empty() ? "no change" : "changes",
                           local_time(*result.since_us, "%F %T")),
               Colour::bold);
  for (const auto& group : changes)
    show_wrapped(console, {{"  " + group.names(), Colour::bold}, {": " + *group.key}}, 6);
}

}  // namespace

std::vector<Row> summary_rows(const Reports& reports) {
  const auto attachments = attachments_of(reports);
  std::vector<std::pair<Strings, HostStatus>> kinds;
  std::map<Strings, Strings> hosts_of;
  for (size_t i = 0; i < reports.size(); ++i) {
    const Strings cells = summary(reports[i], attachments[i]);
    if (!hosts_of.contains(cells)) kinds.emplace_back(cells, reports[i].status());
    hosts_of[cells].push_back(reports[i].name);
  }
  std::ranges::stable_sort(kinds, {}, &std::pair<Strings, HostStatus>::second);

  std::vector<Row> rows = {{{"HOSTS"},
                            {"STATUS"},
                            {"GPUS"},
                            {"FREE"},
                            {"DRIVER"},
                            {"CUDA"},
                            {"CPUS"},
                            {"RAM"},
                            {"NETWORK"},
                            {"RDMA"},
                            {"OPEN MPI"}}};
  for (const auto& [cells, status] : kinds) {
    Row& row = rows.emplace_back(Row{{fold_names(hosts_of[cells])}});
    for (const auto& cell : cells) row.push_back({cell});
    row[1].colour = status_colour(status);
  }
  return rows;
}

std::string tally(const Reports& reports) {
  std::map<HostStatus, int> hosts;
  int64_t gpus = 0;
  for (const auto& report : reports) {
    ++hosts[report.status()];
    if (report.facts) gpus += std::ssize(report.facts->gpu.gpus);
  }
  Strings parts;
  for (const auto& [status, count] : hosts)
    parts.push_back(format_text("{} {}", count, name_of(status)));
  size_t ignored = 0;
  for (const auto& report : reports) ignored += report.ignored.size();
  if (ignored > 0)
    parts.back() += format_text("; {} ignored", counted(static_cast<int64_t>(ignored), "finding"));
  return format_text("{}, {}: {}", counted(std::ssize(reports), "host"), counted(gpus, "GPU"),
                     join(parts, ", "));
}

void show_check(const CheckResult& result, bool with_details) {
  const Console& console = Console::results();
  const Reports& reports = result.reports;
  show_summary(console, summary_rows(reports));
  for (const auto& report : reports) {
    if (with_details && report.facts) show_details(report);
  }
  if (const auto rows = result.measures ? measure_rows(result) : std::vector<Row>();
      rows.size() > 1) {
    console.line("");
    show_table(console, rows, true);
  }
  if (result.since_us) show_changes(console, result);
  if (std::ranges::any_of(reports, [](const auto& report) { return !report.findings.empty(); })) {
    console.line("");
    show_findings(console, reports);
  }
  console.line("");
  console.line(tally(reports));
}

}  // namespace clusterctl

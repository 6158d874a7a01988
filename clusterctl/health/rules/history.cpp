#include "clusterctl/health/rules/history.hpp"

#include "clusterctl/health/rules/readings.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {
namespace {

std::map<std::string, const SavedHost*> by_name(const SavedCheck& check) {
  std::map<std::string, const SavedHost*> hosts;
  for (const SavedHost& host : check.hosts) hosts[host.name] = &host;
  return hosts;
}

Strings differences(const SavedHost& then, const SavedHost& now) {
  Strings texts;
  if (then.status != now.status)
    texts.push_back(format_text("was {}, is {}", name_of(then.status), name_of(now.status)));
  if (then.readings.empty() || now.readings.empty()) return texts;
  for (const auto& [name, value] : now.readings) {
    const auto old = then.readings.find(name);
    if (is_passing(name) || old == then.readings.end() || old->second == value) continue;
    texts.push_back(format_text("{} was {}, is {}", name,
                                old->second.empty() ? "unknown" : old->second,
                                value.empty() ? "unknown" : value));
  }
  for (const auto& [check, message] : now.findings) {
    if (!then.findings.contains(check)) texts.push_back("new: " + message);
  }
  for (const auto& [check, message] : then.findings) {
    if (!now.findings.contains(check)) texts.push_back("no longer found: " + message);
  }
  return texts;
}

}  // namespace

SavedCheck summarise(const Reports& reports, int64_t now_us) {
  SavedCheck saved{saved_check_format, now_us};
  for (const HostReport& report : reports) {
    SavedHost& host = saved.hosts.emplace_back(report.name, report.status());
    for (const Finding& finding : report.findings) {
      if (finding.severity != Severity::skipped)
        host.findings.emplace(finding.check, finding.message);
    }
    if (!report.facts) continue;
    host.readings = readings_of(*report.facts);
    host.counters = counters_of(*report.facts);
  }
  return saved;
}

void check_counters(Reports& reports, const SavedCheck& earlier) {
  const auto hosts = by_name(earlier);
  for (HostReport& report : reports) {
    if (!report.facts || !hosts.contains(report.name)) continue;
    const auto& old = hosts.at(report.name)->counters;
    for (const auto& [name, count] : counters_of(*report.facts)) {
      if (!old.contains(name) || count <= old.at(name)) continue;
      report.findings.push_back({"counter.rising", Severity::warn,
                                 format_text("{} rose from {} to {}", name, old.at(name), count),
                                 "keep long jobs off it until the count stops rising"});
    }
  }
}

std::vector<Change> changes_since(const SavedCheck& earlier, const Reports& reports) {
  const auto hosts = by_name(earlier);
  std::vector<Change> changes;
  for (const SavedHost& now : summarise(reports, 0).hosts) {
    const auto then = hosts.find(now.name);
    for (auto& text : then == hosts.end() ? Strings{"is new"} : differences(*then->second, now)) {
      changes.push_back({now.name, std::move(text)});
    }
  }
  return changes;
}

}  // namespace clusterctl

#include "clusterctl/health/rules/rules.hpp"

#include <algorithm>
#include <cmath>

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/readings.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

// Takes "HOSTS:" off the front of `name`.
Strings take_hosts(std::string& name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string::npos) return {};
  Strings hosts = expand_ranges(name.substr(0, colon));
  name.erase(0, colon + 1);
  return hosts;
}

bool concerns(const Strings& hosts, const HostReport& report) {
  const auto is_named = [&](const std::string& group) { return contains(hosts, "@" + group); };
  return hosts.empty() || contains(hosts, report.name) ||
         std::ranges::any_of(report.groups, is_named);
}

// Part by part, so that 580.105 is after 580.65, and "unlimited" after all.
std::vector<double> ordinal(const std::string& reading, const std::string& value) {
  if (value == "unlimited") return {HUGE_VAL};
  if (reading == "load") return {std::strtod(value.c_str(), nullptr)};
  std::vector<double> parts;
  for (const auto& part : split(value, '.'))
    parts.push_back(static_cast<double>(leading_number(part).value_or(0)));
  return parts;
}

bool is_met(const Expectation& expectation, const std::string& value) {
  if (expectation.relation == "=" || expectation.relation == "!=") {
    return matches_wildcard(lower(expectation.value), lower(value)) ==
           (expectation.relation == "=");
  }
  std::vector<double> found = ordinal(expectation.reading, value);
  const std::vector<double> bound = ordinal(expectation.reading, expectation.value);
  found.resize(bound.size());
  if (value.empty() || found == bound) return !value.empty() && expectation.relation.ends_with('=');
  return (found < bound) == expectation.relation.starts_with('<');
}

}  // namespace

Expectation parse_expectation(const std::string& text) {
  const size_t start = text.find_first_of("=<>!");
  const size_t end = text.find_first_not_of("=<>!", start);
  Expectation expectation{.reading = std::string(trim(text.substr(0, start)))};
  if (end != std::string::npos) {
    expectation.relation = text.substr(start, end - start);
    expectation.value = trim(text.substr(end));
  }
  if (expectation.relation == "==") expectation.relation = "=";
  const bool is_order = contains(Strings{"<", "<=", ">", ">="}, expectation.relation) &&
                        leading_number(expectation.value);
  if (!is_order && expectation.relation != "=" && expectation.relation != "!=") {
    throw InputError(format_text("--expect: '{}' is not a comparison", text),
                     "write it like gpus=8 or 'driver>=580'");
  }
  expectation.hosts = take_hosts(expectation.reading);
  return expectation;
}

IgnoreRule parse_ignore_rule(const std::string& text) {
  IgnoreRule ignore_rule{.pattern = text};
  ignore_rule.hosts = take_hosts(ignore_rule.pattern);
  return ignore_rule;
}

void check_expectations(Reports& reports, const CheckRules& rules) {
  std::vector<Expectation> expectations;
  for (const auto& text : rules.expected) expectations.push_back(parse_expectation(text));
  for (HostReport& report : reports) {
    if (!report.facts || expectations.empty()) continue;
    Variables readings = readings_of(*report.facts);
    for (const Expectation& expectation : expectations) {
      const std::string& value = readings[expectation.reading];
      if (!concerns(expectation.hosts, report) || is_met(expectation, value)) continue;
      report.findings.push_back(
          {"expect." + expectation.reading, Severity::fail,
           format_text("{} is {}, where {}{} is expected", expectation.reading,
                       value.empty() ? "unknown" : value,
                       expectation.relation == "=" ? "" : expectation.relation + " ",
                       expectation.value),
           "correct the host, or the expectation"});
    }
  }
}

void downgrade_historical(Reports& reports) {
  const Strings from_logs = {"gpu.xid", "gpu.sxid", "gpu.off_the_bus", "gpu.fabric_log"};
  for (HostReport& report : reports) {
    for (Finding& finding : report.findings) {
      if (contains(from_logs, finding.check))
        finding.severity = std::min(finding.severity, Severity::warn);
    }
  }
}

bool is_ignored(const CheckRules& rules, std::string_view check) {
  return std::ranges::any_of(rules.ignored, [&](const std::string& text) {
    return matches_wildcard(parse_ignore_rule(text).pattern, check);
  });
}

void drop_ignored(Reports& reports, const CheckRules& rules, Purpose purpose) {
  for (const auto& text : rules.ignored) {
    const IgnoreRule ignore_rule = parse_ignore_rule(text);
    for (HostReport& report : reports) {
      if (!report.facts || !concerns(ignore_rule.hosts, report)) continue;
      std::erase_if(report.findings, [&](const Finding& finding) {
        // A job cannot do without its program, whatever the user would rather not hear.
        const bool is_dropped = matches_wildcard(ignore_rule.pattern, finding.check) &&
                                (purpose != Purpose::job || !finding.blocks_job);
        if (is_dropped) report.ignored.push_back(finding);
        return is_dropped;
      });
    }
  }
}

}  // namespace clusterctl

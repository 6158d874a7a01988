// What the user has said to expect, and to ignore.
#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "common/model/check_rules.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Such as "gpus=8", "driver=580.*" or "rdma_gbps>=3200", after "HOSTS:" if not for all.
struct Expectation {
  Strings hosts;
  std::string reading;
  std::string relation;
  std::string value;
};

// Such as "gpu.persistence" or "node3:peers.*".
struct IgnoreRule {
  Strings hosts;
  std::string pattern;
};

// Both throw InputError. The name is not yet checked.
Expectation parse_expectation(const std::string& text);
IgnoreRule parse_ignore_rule(const std::string& text);

void check_expectations(Reports& reports, const CheckRules& rules);
// Makes warnings of what only a log tells, since a reset may have cured it since.
void downgrade_historical(Reports& reports);

// For a check of the job as a whole.
bool is_ignored(const CheckRules& rules, std::string_view check);
enum class Purpose { check, job };
// Moves them to each report's `ignored`.
void drop_ignored(Reports& reports, const CheckRules& rules, Purpose purpose);

}  // namespace clusterctl

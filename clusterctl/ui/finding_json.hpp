#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "clusterctl/ui/json_parts.hpp"

namespace clusterctl {

inline Json finding_json(const Finding& finding) {
  return {{"check", finding.check},
          {"severity", name_of(finding.severity)},
          {"message", finding.message},
          {"fix", finding.fix}};
}

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/fleet/outcome.hpp"
#include "common/model/step_requests.hpp"

namespace clusterctl {

enum class StepState { ok, changed, skipped, failed };
constexpr auto enum_names(StepState) {
  return std::to_array<std::string_view>({"ok", "changed", "skipped", "failed"});
}

struct StepOutcome {
  StepState state = StepState::ok;
  std::string summary;
  std::string diff;
};

struct HostPlay {
  Outcome outcome;
  std::vector<StepOutcome> steps;  // Those that it has got through, in order.
  bool is_over = false;
};

struct Play {
  std::string playbook;
  std::vector<std::string> titles;  // Of the steps.
  bool dry_run = false;
  std::vector<HostPlay> hosts;
};

}  // namespace clusterctl

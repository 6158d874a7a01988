#pragma once

#include <array>

#include "common/async/task.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

enum class Ending { interrupted, ok, failed, timed_out, unreachable, not_started };
constexpr auto enum_names(Ending) {
  return std::to_array<std::string_view>(
      {"interrupted", "ok", "failed", "timed_out", "unreachable", "not_started"});
}

// How one host's work ended. Work that is cancelled leaves it as it begins.
struct Outcome {
  std::string host;
  Ending ending = Ending::not_started;
  std::string message;  // Without the host's name, so that hosts with one problem share a line.
  std::string fix;
};

// Runs one host's work, so that its failure stops no other host's. The work may set the outcome.
Task<> record(Outcome& outcome, Task<> work);

}  // namespace clusterctl

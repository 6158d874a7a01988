// What a keeper can find out about why a job failed or hangs. The supervisor weighs it.
#pragma once

#include <optional>

#include "common/model/signature.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct LastWords {
  std::string text;       // The error, or failing that the last line.
  bool is_error = false;  // It has the form of one.
  std::string fix;
  std::string signature;
  std::optional<Fault> fault;  // The signature's.
  Strings traceback;
};

enum class Activity { unknown, stopped, in_kernel, sleeping, reading, locked, running };
constexpr auto enum_names(Activity) {
  return std::to_array<std::string_view>(
      {"unknown", "stopped", "in_kernel", "sleeping", "reading", "locked", "running"});
}

// A rank that was still there when its job began to end.
struct Survivor {
  int rank = 0;
  Activity activity = Activity::unknown;
  std::optional<bool> waits_for_peers;  // Only the trainer tells.
  int64_t lines = 0;
  LastWords words;
};

struct KernelEvent {
  std::optional<int> rank;  // Whose GPU it concerns.
  LastWords words;
};

}  // namespace clusterctl

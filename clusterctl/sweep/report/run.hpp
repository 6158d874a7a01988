// One run of a benchmark.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr int run_format = 1;

// `unrun` never got its hosts, so a sweep tries it again by itself.
enum class RunState { started, succeeded, failed, unrun };
constexpr auto enum_names(RunState) {
  return std::to_array<std::string_view>({"started", "succeeded", "failed", "unrun"});
}

struct Run {
  static constexpr bool is_stored = true;
  int format = run_format;
  std::string name;   // The sweep's, or the archive's.
  std::string fleet;  // An instance type or a hostfile.
  Variables varied;
  int order = 0;  // Among its sweep's.
  std::optional<int> hosts;
  RunState state = RunState::started;
  std::string job;  // Its name on the hosts.
  std::string error;
  std::optional<double> images_per_second;
  std::vector<double> samples;  // Of the same, in the course of the run.
  std::optional<double> price;  // Of one host for an hour.
  std::string dataset;
  std::string model;
  std::string cpu;
  std::string gpu;
  int gpus = 0;
  Variables parameters;
  Variables versions;
  int64_t date_us = 0;
  std::string inputs;  // As its setting had them.
};

// Both throw Error.
void store_run(const std::string& path, const Run& run);
Run load_run(const std::string& path);

// Where a sweep's results folder keeps them.
inline std::string runs_folder(const std::string& results) {
  return results + "/runs";
}

}  // namespace clusterctl

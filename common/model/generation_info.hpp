#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr int generation_format = 1;

// A generation is the job's files at a moment when no host was saving. This heads its manifest.
struct GenerationInfo {
  static constexpr bool is_stored = true;
  int format = generation_format;
  int attempt = 0;
  int number = 0;        // Rises whenever the files change.
  int64_t taken_us = 0;  // By the clock of the job's first host.
  int64_t files = 0;
  int64_t bytes = 0;
  bool is_safe = false;    // Each of its files is on two hosts.
  bool is_final = false;   // The attempt wrote nothing after it.
  int forced_attempt = 0;  // The last in which `resume --force` gave up newer work.

  std::string id() const { return std::to_string(attempt) + "-" + std::to_string(number); }
  bool is_older_than(const GenerationInfo& other) const {
    return attempt != other.attempt ? attempt < other.attempt : number < other.number;
  }
};

struct GenerationSummary {
  GenerationInfo newest;
  std::optional<GenerationInfo> safe;  // The newest that is on two hosts, or in the --output.
  int64_t safe_age_us = 0;
};

}  // namespace clusterctl

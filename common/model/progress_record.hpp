// How a rank tells its runner that it makes progress. Any program may touch the file that the
// variable names. The trainer keeps a ProgressRecord in it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clusterctl {

inline constexpr const char* progress_variable = "CLUSTERCTL_PROGRESS_FILE";

enum class TrainerPhase : std::uint32_t {
  start,
  data,
  forward,
  backward,
  update,
  validation,
  checkpoint
};
constexpr auto enum_names(TrainerPhase) {
  return std::to_array<std::string_view>(
      {"start", "data", "forward", "backward", "update", "validation", "checkpoint"});
}

enum class TrainerCollective : std::uint32_t { other, all_reduce, broadcast, all_gather };
constexpr auto enum_names(TrainerCollective) {
  return std::to_array<std::string_view>({"collective", "all_reduce", "broadcast", "all_gather"});
}

// A host may have the trainer of another release, so new members go at the end.
struct ProgressRecord {
  static constexpr std::uint64_t format = 0x63746c70756c0001;

  std::uint64_t mark = format;
  std::int64_t steps = 0;
  double own_seconds = 0;  // Spent on those steps, without the waits for other ranks.
  std::int64_t waits_for_peers = 0;
  TrainerPhase phase = TrainerPhase::start;
  TrainerCollective collective = TrainerCollective::other;  // The last that it has begun,
  std::int64_t collectives = 0;                             // and how many it has.
};

}  // namespace clusterctl

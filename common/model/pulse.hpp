// How a rank tells its keeper that it gets on. Any program may touch the file that the variable
// names. The trainer keeps a Pulse in it.
#pragma once

#include <cstdint>

namespace clusterctl {

inline constexpr const char* progress_variable = "CLUSTERCTL_PROGRESS_FILE";

struct Pulse {
  static constexpr std::uint64_t format = 0x63746c70756c0001;

  std::uint64_t mark = format;
  std::int64_t steps = 0;
  double own_seconds = 0;  // Spent on those steps, without the waits for other ranks.
  std::int64_t waits_for_peers = 0;
};

}  // namespace clusterctl

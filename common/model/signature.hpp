// A known error, and what it says about whose fault a failure is.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace clusterctl {

enum class Fault {
  rank,     // A cause, which a restart may cure.
  program,  // A cause that every restart would meet again.
  host,     // A cause that stays with the host, which a spare then replaces.
  peer,     // Only a consequence of another rank's failure.
};
constexpr auto enum_names(Fault) {
  return std::to_array<std::string_view>({"rank", "program", "host", "peer"});
}

// In a pattern, this stands for any text.
inline constexpr std::string_view pattern_gap = "...";

struct Signature {
  std::string name;
  std::vector<std::string> patterns;  // A line matches if it holds any of them.
  bool in_kernel_log = false;
  Fault fault = Fault::rank;
  std::string fix;
};

}  // namespace clusterctl

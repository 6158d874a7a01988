#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// As the flags spell them.
struct CheckRules {
  static constexpr bool is_stored = true;
  std::vector<std::string> ignored;
  std::vector<std::string> expected;
  std::vector<std::string> scripts;
};

}  // namespace clusterctl

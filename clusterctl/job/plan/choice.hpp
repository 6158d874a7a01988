#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// One decision of a plan, as it is shown.
struct Choice {
  std::string subject;
  std::string value;
  std::string reason;
};

}  // namespace clusterctl

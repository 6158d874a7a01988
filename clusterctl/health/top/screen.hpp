#pragma once

#include "clusterctl/health/top/monitor.hpp"

namespace clusterctl {

// Takes the terminal over, until the user presses q or Ctrl-C.
Task<> show_top_screen(Monitor& monitor);

}  // namespace clusterctl

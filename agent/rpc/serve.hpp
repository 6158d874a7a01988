#pragma once

#include "common/async/task.hpp"

namespace clusterctl {

// Answers requests on standard input and output, one at a time, until the controller hangs up.
Task<> serve_controller();

}  // namespace clusterctl

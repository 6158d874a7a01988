#pragma once

#include "agent/exec/steps/step.hpp"

namespace clusterctl {

// Returns once no program holds a lock of apt, dpkg, dnf or rpm. It tells the user who holds one,
// and throws Error when the step's `wait` is over.
Task<> await_package_locks(const Step& step);

}  // namespace clusterctl

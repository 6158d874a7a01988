// Interpreters and environment.yml, through micromamba.
#pragma once

#include "clusterctl/job/bundles/requirements.hpp"
#include "common/async/loop.hpp"
#include "common/model/bundle_requests.hpp"

namespace clusterctl {

// The conda packages of an environment.yml, and otherwise Python alone. Throws Error.
Task<Bundle> build_conda_part(const Requirements& requirements, const Platform& platform);

// The path of a Python of that version which runs on this machine. Throws Error.
Task<std::string> local_python(std::string version);

}  // namespace clusterctl

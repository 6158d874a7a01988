#pragma once

#include "clusterctl/job/bundles/requirements.hpp"
#include "common/async/loop.hpp"
#include "common/model/bundle_requests.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

struct PythonTarget {
  Platform platform;
  std::optional<InstalledPython> base;  // To add to. Without one, the bundle has its own Python.
};

// What these requirements gave before: for that target, or else for the last one.
Task<std::optional<Bundle>> recall_python_bundle(Requirements requirements,
                                                 std::optional<PythonTarget> target);

// Throws Error, after the installer has printed its own words.
Task<Bundle> build_python_bundle(Requirements requirements, PythonTarget target);

}  // namespace clusterctl

// Wheels, through uv.
#pragma once

#include "clusterctl/job/bundles/requirements.hpp"
#include "common/async/loop.hpp"
#include "common/model/bundle_requests.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

struct PipPart {
  std::vector<Package> packages;
  Strings replaced;  // The names of those of the base that had to give way.
  Strings watched;   // Local files and folders that packages were built from.
};

// What `requirements` needs beyond the packages of `base`. Throws Error.
Task<PipPart> build_pip_part(Requirements requirements, Platform platform, InstalledPython base);

}  // namespace clusterctl

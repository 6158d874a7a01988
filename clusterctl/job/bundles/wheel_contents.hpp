// What uv has installed in a venv, made to run anywhere.
#pragma once

#include "clusterctl/job/bundles/cache.hpp"

namespace clusterctl {

struct InstalledWheel {
  PackageSource source;
  std::string origin;  // The local file or folder that it was built from, if any.
  bool is_editable = false;
};

// `site` is the venv's site-packages, relative to it. An editable package must lie in `workdir`,
// and will be imported from the job's copy of that. Throws Error.
std::vector<InstalledWheel> read_installed_wheels(const std::string& venv, const std::string& site,
                                                  const std::string& workdir);

}  // namespace clusterctl

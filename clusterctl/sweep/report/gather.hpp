#pragma once

#include "clusterctl/sweep/report/run.hpp"
#include "common/async/loop.hpp"

namespace clusterctl {

struct Gathered {
  std::vector<Run> runs;
  Strings warnings;  // Of what was skipped.
};

// Each place is a sweep's folder, an archive, or a folder or S3 prefix with model.tar.gz anywhere
// below it. No archive is ever unpacked. Throws InputError for a place that yields no run.
Task<Gathered> gather_runs(Strings places, Variables aws_settings);

}  // namespace clusterctl

#pragma once

#include "clusterctl/sweep/report/run.hpp"

namespace clusterctl {

// The repeats of one cell, taken together.
struct CellSummary {
  std::string series;  // What it has in common with cells that differ only in their hosts.
  std::vector<Run> runs;
  int succeeded = 0;
  std::optional<double> images_per_second;  // The median.
  // The standard deviation as a share of the mean: of the runs, or of a single run's samples.
  std::optional<double> spread;
  // Its speed for each host, as a share of that of the series' smallest cell.
  std::optional<double> efficiency;
  std::optional<double> cost_per_million;

  // One that succeeded, if any did.
  const Run& sample() const;
};

// By series in the order of their first runs, and then by hosts. `prices` are by fleet, or under ""
// for any, and replace the runs' own.
std::vector<CellSummary> summarise(const std::vector<Run>& runs,
                                   const std::map<std::string, double>& prices = {});

// "a=1 b=2".
std::string pairs_text(const Variables& pairs);

}  // namespace clusterctl

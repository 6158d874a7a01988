#pragma once

#include "clusterctl/health/rules/report.hpp"

namespace clusterctl {

struct Reading {
  HostReport* host;
  std::string value;
};

struct Outlier {
  HostReport* host;
  std::string value;
  std::string usual;  // The commonest value; of equally common ones, the first.
  int usual_hosts;
  bool usual_is_majority;
};

std::vector<Outlier> outliers_of(const std::vector<Reading>& readings);

}  // namespace clusterctl

#pragma once

#include "clusterctl/findings/report.hpp"

namespace clusterctl {

struct Reading {
  HostReport* host;
  std::string value;
};

struct Oddity {
  HostReport* host;
  std::string value;
  std::string usual;  // The commonest value; of equally common ones, the first.
  int usual_hosts;
  bool usual_is_majority;
};

std::vector<Oddity> odd_ones_out(const std::vector<Reading>& readings);

}  // namespace clusterctl

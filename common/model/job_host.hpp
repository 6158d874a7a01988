#pragma once

#include <string>

namespace clusterctl {

struct JobHost {
  static constexpr bool is_stored = true;
  std::string name;
  int first_rank = 0;
  int ranks = 0;
  int gpus = 0;
  std::string address;

  int size() const { return gpus > 0 ? gpus : ranks; }
};

}  // namespace clusterctl

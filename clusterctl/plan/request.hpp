#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// What the user asked of `train`.
struct TrainRequest {
  std::optional<int> gpus;
  std::optional<int> procs;
  std::string environment;
  std::string name;
  Strings interfaces;  // Names or subnets.
  Variables variables;
  Strings mpi_options;
  Variables trainer_options;  // By flag, such as "--model". A switch has an empty value.
};

// One decision of a plan, as it is shown.
struct Choice {
  std::string subject;
  std::string value;
  std::string reason;
};

}  // namespace clusterctl
